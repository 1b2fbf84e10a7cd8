package action

import (
	"bytes"
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/report"
)

// List shows the releases that remember options, and those whose options were left behind.
type List struct {
	Connection    cluster.Connection
	AllNamespaces bool
	JSON          bool
}

// An optionsStatus says what has become of a release's options.
type optionsStatus string

const (
	statusNone       optionsStatus = "none"
	statusRemembered optionsStatus = "remembered"
	statusLeftBehind optionsStatus = "left behind"
	statusUnreadable optionsStatus = "unreadable"
)

// A listedRelease is a row of list's output, and the start of get's. Programs rely on its JSON fields.
type listedRelease struct {
	Name      string        `json:"name"`
	Namespace string        `json:"namespace"`
	Revision  int           `json:"revision"`
	Status    optionsStatus `json:"status"`
	// OptionsRevision is the revision that holds the options. Summary describes them in a few words.
	OptionsRevision int    `json:"optionsRevision,omitempty"`
	Summary         string `json:"summary"`
	// Commands bring back the options that were left behind.
	Commands []string `json:"commands,omitempty"`
}

func newListedRelease(s remembered.State, host finding.Host) listedRelease {
	row := listedRelease{Name: s.Release, Namespace: s.Namespace, Revision: s.Revision, Status: statusNone}
	switch {
	case s.Damage != nil:
		row.Status = statusUnreadable
		row.Summary = s.Damage.Error()
	case s.LeftBehind != nil:
		row.Status = statusLeftBehind
		row.OptionsRevision = s.LeftBehind.Revision
		row.Commands = s.Commands(host)
		row.Summary = "pruned, or cannot be read"
		if s.LeftBehind.Options != nil {
			row.Summary = s.LeftBehind.Options.Summary()
		}
	case !s.Options.IsEmpty():
		row.Status = statusRemembered
		row.OptionsRevision = s.Revision
		row.Summary = s.Options.Summary()
	}
	return row
}

// Run implements Action.
func (a List) Run(ctx context.Context, env Env) (r Report, _ error) {
	if err := a.Connection.CheckDriver(); err != nil {
		return r, err
	}
	c, err := env.connect(a.Connection)
	if err != nil {
		return r, err
	}
	states, err := remembered.States(ctx, c, Scope{AllNamespaces: a.AllNamespaces}.namespace(c))
	if err != nil {
		return r, err
	}
	rows := []listedRelease{}
	for _, s := range states {
		if row := newListedRelease(s, env.Host); row.Status != statusNone {
			rows = append(rows, row)
		}
	}
	if a.JSON {
		text, err := report.IndentedJSON(map[string][]listedRelease{"releases": rows})
		return Report{Output: [][]byte{text}}, err
	}
	r.Output = [][]byte{releaseTable(rows)}
	for _, row := range rows {
		if row.Commands != nil {
			r.Summary = append(r.Summary, fmt.Sprintf("hpafix: to bring back the options of %s, run `%s && %s`.",
				row.Name, row.Commands[0], row.Commands[1]))
		}
	}
	return r, nil
}

func releaseTable(rows []listedRelease) []byte {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tNAMESPACE\tREVISION\tSTATUS\tOPTIONS") // a buffer takes every write
	for _, row := range rows {
		status := string(row.Status)
		if row.Status == statusLeftBehind {
			status += fmt.Sprint(" in revision ", row.OptionsRevision)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n", report.Printable(row.Name), row.Namespace, row.Revision,
			status, report.Printable(row.Summary))
	}
	_ = table.Flush()
	return text.Bytes()
}
