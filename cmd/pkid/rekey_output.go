package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/pkid-go/pkid/migrations/rekey"
)

func printRekeyColumns(w io.Writer, columns []rekey.Column) {
	for _, column := range columns {
		fmt.Fprintf(w, "  %s: %s -> %s\n", column.Table, column.Old, column.New)
	}
}

func printRekeyPlan(w io.Writer, report *rekey.Report) {
	fmt.Fprintf(w, "Change the key of %s to %s (%s)\n", report.Table, report.To, report.Phase)
	printRekeyColumns(w, report.Columns)
	if len(report.Steps) == 0 {
		fmt.Fprintln(w, "\nNothing is left to do.")
	}
	phase := ""
	for n, step := range report.Steps {
		if step.Phase != phase {
			phase = step.Phase
			fmt.Fprintf(w, "\n%s\n", strings.ToUpper(phase))
		}
		fmt.Fprintf(w, "\n%d. %s\n", n+1, step.Name)
		if step.Lock != "" {
			effect := "writers go on"
			if step.BlocksWriters {
				effect = "writers wait for a moment"
			}
			fmt.Fprintf(w, "   lock: %s on %s (%s)\n", step.Lock, strings.Join(step.Tables, ", "), effect)
		}
		for _, sql := range step.SQL {
			fmt.Fprintf(w, "     %s;\n", strings.ReplaceAll(sql, "\n", "\n     "))
		}
	}
	if len(report.Warnings) > 0 {
		fmt.Fprintf(w, "\nWHAT WILL BREAK\n\n- %s\n", strings.Join(report.Warnings, "\n- "))
	}
}

func printRekeyState(w io.Writer, state *rekey.State) {
	fmt.Fprintf(w, "%s: %s", state.Table, state.Phase)
	if state.To != "" {
		fmt.Fprintf(w, ", to %s, as of %s", state.To, state.UpdatedAt.Format(time.RFC3339))
	}
	fmt.Fprintln(w)
	if state.Renamed {
		fmt.Fprintln(w, "The new columns have the old names.")
	} else {
		printRekeyColumns(w, state.Columns)
	}
	if state.Mapping != "" {
		fmt.Fprintln(w, "Old and new keys are kept in", state.Mapping)
	}
	if len(state.Remaining) > 0 {
		fmt.Fprintf(w, "Steps left: %d, from: %s\n", len(state.Remaining), state.Remaining[0])
	}
	next := map[rekey.Phase]string{
		rekey.Expanding: "Next: run expand again to resume, or abort.",
		rekey.PublicID:  "Next: nothing, or expand without --public-id to make it the key.",
		rekey.Expanded:  "Next: deploy the code that uses the new columns, then swap.",
		rekey.Swapped:   "Next: once no code uses the old columns, contract --confirm.",
		rekey.Aborting:  "Next: run abort again to finish.",
	}
	if state.To == rekey.Bigint {
		next[rekey.Expanded] = "Next: swap."
		next[rekey.Swapped] = "Next: contract --confirm --old-names, which lets the code keep its column names."
	}
	if state.Running {
		fmt.Fprintln(w, "A run is working on this table or a related one now.")
	} else if advice := next[state.Phase]; advice != "" {
		fmt.Fprintln(w, advice)
	}
}

// rekeyProgress prints a line for each step. A backfill gets a bar on a
// terminal, and in a log a line every ten seconds.
type rekeyProgress struct {
	out      io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
	printed  time.Time
}

func newRekeyProgress(out io.Writer) *rekeyProgress {
	file, ok := out.(*os.File)
	return &rekeyProgress{out: out, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (p *rekeyProgress) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(p.out, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (p *rekeyProgress) report(progress rekey.Progress) {
	switch {
	case progress.Pages == 0:
		p.endBar()
		fmt.Fprintf(p.out, "[%d/%d] %s\n", progress.Number, progress.Steps, progress.Step)
		p.printed = time.Now()
	case p.terminal:
		if p.bar == nil {
			p.bar = progressbar.NewOptions(100, progressbar.OptionSetWriter(p.out), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))
		}
		p.bar.Describe(fmt.Sprintf("%d rows", progress.Rows))
		_ = p.bar.Set64(100 * progress.Page / progress.Pages) // A bar that cannot be drawn is no reason to stop.
	case time.Since(p.printed) >= 10*time.Second:
		fmt.Fprintf(p.out, "  %d%%, %d rows\n", 100*progress.Page/progress.Pages, progress.Rows)
		p.printed = time.Now()
	}
}

func (p *rekeyProgress) endBar() {
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
