package cli_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hpafix/hpafix/internal/cli"
	"github.com/hpafix/hpafix/postrender"
)

var update = flag.Bool("update", false, "rewrite the scripts' expected output")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"hpafix": func() { os.Exit(cli.Main("1.2.3", os.Args[1:], cli.Process())) }})
}

func TestRules(t *testing.T) {
	for _, rule := range postrender.Rules() {
		script, err := os.ReadFile("../../testdata/rules/" + rule.Name + ".txtar")
		acts := rule.Repair == "" || strings.Contains(string(script), "\nrepairs ")
		if err != nil || !acts || !strings.Contains(string(script), "\nleaves ") {
			t.Errorf("rule %s needs a script for where it acts and where it holds back (%v)", rule.Name, err)
		}
	}
	runScripts(t, "../../testdata/rules")
}

func TestCommands(t *testing.T) { runScripts(t, "../../testdata/commands") }

func TestWhatReleasesStoredStillOpens(t *testing.T) {
	releases, err := filepath.Glob("../../testdata/released/*")
	if err != nil || len(releases) == 0 {
		t.Fatalf("found %v, %v", releases, err)
	}
	for _, dir := range releases {
		testscript.Run(t, testscript.Params{Dir: dir, RequireExplicitExec: true})
	}
}

func runScripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir: dir, UpdateScripts: *update, RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"repairs": func(ts *testscript.TestScript, _ bool, args []string) { filter(ts, true, args[0], args[1:]) },
			"leaves":  func(ts *testscript.TestScript, _ bool, args []string) { filter(ts, false, args[0], args[1:]) },
			"status":  status,
			"refuses": refuses,
		},
	})
}

// filter is `repairs|leaves FILE FLAG...`. It checks that the post-renderer changes
// the file, or does not, and that a second run changes nothing. It prints the
// findings and the changed lines.
func filter(ts *testscript.TestScript, changes bool, file string, flags []string) {
	run := func(args ...string) string {
		ts.Check(ts.Exec("hpafix", slices.Concat(args, flags)...))
		return ts.ReadFile("stdout")
	}
	before, after := ts.ReadFile(file), run(file)
	if changes == (before == after) {
		ts.Fatalf("changed: %v, want %v", !changes, changes)
	}
	ts.Check(os.WriteFile(ts.MkAbs("repaired.out"), []byte(after), 0o600))
	if again := run("repaired.out"); again != after {
		ts.Fatalf("a second run changed it:\n%s", udiff.Unified("first", "second", after, again))
	}

	var report struct {
		Findings []struct {
			Rule, Severity, Message string
			Fixed                   bool
		}
	}
	ts.Check(json.Unmarshal([]byte(run("check", "--output=json", "--fail-on=never", file)), &report))
	var out strings.Builder
	for _, f := range report.Findings {
		if f.Fixed {
			f.Severity += ", repaired"
		}
		fmt.Fprintf(&out, "%s [%s] %s\n", f.Severity, f.Rule, f.Message)
	}
	diff, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), 1)
	ts.Check(err)
	out.WriteString(regexp.MustCompile(`(?m)^(--- |\+\+\+ )\n| -\d.* @@$`).ReplaceAllString(diff, ""))
	_, err = fmt.Fprint(ts.Stdout(), out.String())
	ts.Check(err)
}

// status is `status N PROGRAM ARG...`.
func status(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// refuses is `refuses PATTERN ARG...`: exit status 2, no output, and one line of cause.
func refuses(ts *testscript.TestScript, _ bool, args []string) {
	status(ts, false, append([]string{"2", "hpafix"}, args[1:]...))
	stdout, stderr := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	if stdout != "" || strings.Count(stderr, "\n") != 1 || !regexp.MustCompile(args[0]).MatchString(stderr) {
		ts.Fatalf("want no output and one line that matches %s", args[0])
	}
}
