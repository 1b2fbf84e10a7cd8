package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/action"
	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/scaling"
)

func adoptCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Adopt
	rules := declareRuleFlags(in, f)
	f.BoolVar(&a.DryRun, "dry-run", false, "show the plan and write nothing")
	f.BoolVarP(&a.Yes, "yes", "y", false, "do not ask; required without a terminal")
	f.StringVar(&a.Backup, "backup", "",
		"save the original records to this `FILE`, numbered if it exists (default: in ~/.local/state/hpafix)")
	noBackup := f.Bool("no-backup", false, "do not save the records, which hold the release's Secrets")
	f.BoolVar(&a.IfExists, "if-exists", false, "succeed if the release is not installed yet")
	connection := declareConnection(f)
	return func() error {
		args := in.args
		if len(args) > 0 && !strings.Contains(args[0], "/") {
			a.Release = args[0]
			args = args[1:]
		}
		if a.Release == "" && len(args) == 0 {
			return errors.New("adopt needs a Helm release's name, or workloads such as deployment/shop")
		}
		if err := in.chooseBackup(&a, *noBackup); err != nil {
			return err
		}
		layers, err := rules.read()
		if err != nil {
			return err
		}
		if err := in.readAdoptArguments(&a, args); err != nil {
			return err
		}
		connection.Namespace = layers.flags.Namespace
		a.Options = rules.chosen(layers)
		a.Connection = in.resolveConnection(*connection, layers.file.Namespace)
		return in.run(a)
	}
}

// chooseBackup checks the flags for the backup, and gives it a file if the user has named none.
func (in *invocation) chooseBackup(a *action.Adopt, noBackup bool) error {
	if a.Release == "" {
		return nil // Without a release, there are no records to save.
	}
	if noBackup && a.Backup != "" {
		return errors.New("--backup and --no-backup exclude each other")
	}
	if noBackup || a.Backup != "" {
		return nil
	}
	a.Backup = in.backupName(a.Release)
	if a.Backup == "" {
		return errors.New("there is no home folder for the backup; pass --backup FILE or --no-backup")
	}
	return nil
}

// readAdoptArguments reads the arguments after the release's name. Each is a workload, or a file of the coming render.
func (in *invocation) readAdoptArguments(a *action.Adopt, args []string) (err error) {
	var files []string
	for _, arg := range args {
		name, count, hasCount := strings.Cut(arg, "=")
		id, isWorkload := scaling.ParseWorkload(name)
		if !isWorkload || isFile(arg) {
			if a.Release == "" {
				return fmt.Errorf("%s is no workload; write KIND/NAME, such as deployment/shop or statefulset/db", arg)
			}
			files = append(files, arg)
			continue
		}
		named := adopt.NamedWorkload{ID: id}
		if hasCount {
			if named.Replicas, err = parseCount(count); err != nil {
				return fmt.Errorf("%s: %w", arg, err)
			}
		}
		a.Workloads = append(a.Workloads, named)
	}
	if len(files) == 0 {
		return nil
	}
	if a.Coming, err = in.readInputs(files); err != nil {
		return err
	}
	if a.Coming.IsBlank() {
		return errors.New("the coming render is empty")
	}
	return nil
}

func parseCount(text string) (apply.Replicas, error) {
	count, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return apply.Replicas{}, errors.New("write the count that the next upgrade sets, as in deployment/shop=3")
	}
	return apply.Stated(int64(count)), nil
}

// backupName returns a file name in the user's state folder, or "" if there is no such folder.
func (in *invocation) backupName(release string) string {
	getenv := in.env.Getenv
	name := fmt.Sprintf("hpafix-adopt-%s-%s.json", release, time.Now().UTC().Format("20060102T150405.000"))
	if state := cmp.Or(getenv("XDG_STATE_HOME"), getenv("LOCALAPPDATA")); filepath.IsAbs(state) {
		return filepath.Join(state, "hpafix", name)
	}
	if getenv("HOME") == "" {
		return ""
	}
	return filepath.Join(getenv("HOME"), ".local", "state", "hpafix", name)
}

// declareScope declares the flags of doctor, suggest and timeline, and returns the function that reads them.
func declareScope(rules *ruleFlags, s *action.Scope) func() (config.Options, error) {
	in := rules.in
	f := rules.flags
	connection := declareConnection(f)
	f.StringVarP(&connection.Namespace, "namespace", "n", "", "the `NAMESPACE` to read")
	f.BoolVarP(&s.AllNamespaces, "all-namespaces", "A", false, "read every namespace")
	f.StringVar(&rules.configFile, "config", "", "read options from this `FILE` (also HPAFIX_CONFIG)")
	f.BoolVarP(&in.env.Quiet, "quiet", "q", false, "print no findings or progress")
	return func() (config.Options, error) {
		if s.AllNamespaces && connection.Namespace != "" {
			return config.Options{}, errors.New("-n and -A exclude each other")
		}
		layers, err := rules.read()
		s.Names = in.args
		s.Connection = in.resolveConnection(*connection, layers.file.Namespace)
		return layers.merged().Options, err
	}
}

func doctorCommand(in *invocation, f *pflag.FlagSet) func() error {
	var a action.Doctor
	in.declareFormat(f)
	rules := (&ruleFlags{in: in, flags: f}).withFailOn()
	f.StringArrayVar(&rules.options.Skip, "skip", nil, "do not run these `RULES`, separated by commas")
	f.StringArrayVar(&rules.options.Only, "only", nil, "run only these `RULES`")
	f.BoolVar(&a.ReadsRecords, "helm-records", false,
		"also read Helm's records, which are Secrets, for what the next upgrade would undo")
	read := declareScope(rules, &a.Scope)
	return func() (err error) {
		if a.Options, err = read(); err != nil {
			return err
		}
		a.FailOn = action.FailOn(rules.failOn)
		return in.run(a)
	}
}
