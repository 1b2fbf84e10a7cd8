// Package postrender is the API of that package in release 4c6ad1a. Never edit it.
package postrender

import (
	"bytes"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

type Options struct {
	Requests                          map[string]string
	RequestsFrom, Overlays            []string
	Chart                             string
	Values, Set, With, Add            []string
	Files                             map[string][]byte
	DropReplicas                      string
	Container, Namespace, KubeVersion string
	Skip, Only                        []string
	Autoscalers                       []AutoscalerOptions
}

type AutoscalerOptions struct {
	Name, Container, TargetType string
	Skip                        []string
	DropReplicas, Target        string
}

type Rule struct{ Name, Summary, Symptom, Cause, Repair, HoldsBack string }

func Rules() []Rule

type Renderer struct{ notComparable []int }

func New(Options) (*Renderer, error)
func (*Renderer) Run(*bytes.Buffer) (*bytes.Buffer, error)
func (*Renderer) Filter([]*yaml.RNode) ([]*yaml.RNode, error)
func (*Renderer) Repair(...File) (*Result, error)

type File struct {
	Name    string
	Content []byte
}

type Result struct {
	Files       []RepairedFile
	Findings    []Finding
	Autoscalers []Autoscaler
}

func (*Result) Manifests() []byte

type RepairedFile struct {
	Name          string
	Before, After []byte
}

type Object struct{ Kind, Namespace, Name string }

func (Object) String() string

type Severity string

const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

type Finding struct {
	Rule            string
	Severity        Severity
	Object          Object
	File, Source    string
	Line            int
	Problem, Remedy string
	Fixed           bool
	Edits           []Edit
	Stops           bool
}

func (Finding) Message() string

type Op string

const (
	Set     Op = "set"
	Delete  Op = "delete"
	Rename  Op = "rename"
	Reorder Op = "reorder"
)

type Edit struct {
	Object   Object
	Position Position
	Op       Op
	Path     []string
	Value    any
	Key      string
	Order    []int
}

type Position struct {
	File         string
	Line, Column int
}

type Autoscaler struct {
	Object, Target           Object
	OwnsCount                bool
	MinReplicas, MaxReplicas int64
	Metrics                  []string
	Status                   Status
	Findings                 []int
}

type Status string

const (
	Broken    Status = "broken"
	Paused    Status = "paused"
	NotJudged Status = "not judged"
	AtRisk    Status = "at risk"
	Repaired  Status = "repaired"
	Healthy   Status = "healthy"
)
