package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/pkid-go/pkid/migrations/rekey"
)

func newRekeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rekey",
		Short: "Change a live PostgreSQL table's primary key without downtime",
		Long: `Change a table's primary key, and every foreign key that points at it, while the
application keeps writing. Run plan, expand, swap and contract in that order, and
deploy new code after expand. An interrupted phase resumes when it is run again.`,
		Example: `  pkid rekey plan     --dsn postgres://app@localhost/shop --table orders --to uuidv7 --time-column created_at
  pkid rekey expand   --dsn postgres://app@localhost/shop --table orders --to uuidv7 --time-column created_at
  pkid rekey swap     --dsn postgres://app@localhost/shop --table orders
  pkid rekey contract --dsn postgres://app@localhost/shop --table orders --confirm --keep-mapping`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return fmt.Errorf("unknown phase %q: choose plan, expand, swap, contract, abort or status", args[0])
		},
		// Without this, a mistyped phase would be reported as an unknown --dsn.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
	}
	cmd.AddCommand(
		newRekeyPhase("plan", "Print the steps, their SQL and locks, and what will break; change nothing", "--to uuidv7"),
		newRekeyPhase("expand", "Add and fill the new columns, until old and new code can both write", "--to uuidv7 --time-column created_at"),
		newRekeyPhase("swap", "Verify every link, and move the primary and foreign keys to the new columns", ""),
		newRekeyPhase("contract", "Verify every link, and drop the old columns for good", "--confirm --keep-mapping"),
		newRekeyPhase("abort", "Restore the original schema, from any point before contract", ""),
		newRekeyPhase("status", "Say where the change stands", "--json"),
	)
	return cmd
}

type rekeyFlags struct {
	dsn  *string
	json *bool

	table, to, timeColumn, column, suffix                  string
	publicID, parentsFirst, confirm, keepMapping, oldNames bool
	batchSize                                              int
	pause, lockTimeout                                     time.Duration
}

func newRekeyPhase(phase, short, example string) *cobra.Command {
	f := &rekeyFlags{}
	cmd := &cobra.Command{
		Use:     phase,
		Short:   short,
		Example: strings.TrimRight("  pkid rekey "+phase+" --dsn postgres://app@localhost/shop --table orders "+example, " "),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd, phase) },
	}
	f.dsn, f.json = addDSNFlag(cmd), addJSONFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.table, "table", "", "the table whose key changes, such as orders or sales.orders")
	flags.StringVar(&f.to, "to", "", "the new key: uuidv7, ulid, uuidv4 or bigint for an integer key, uuid for a text key (after expand, it is only checked)")
	if phase == "plan" || phase == "expand" {
		flags.StringVar(&f.timeColumn, "time-column", "", "the column whose time the new IDs carry")
		flags.BoolVar(&f.publicID, "public-id", false, "stop at a public ID beside the integer key")
		flags.BoolVar(&f.parentsFirst, "parents-first", false, "accept deferrable foreign keys: the application never writes a child before its parent")
		flags.StringVar(&f.column, "column", "", "the name of the table's new key column (default: the old name and the suffix, or public_id)")
		flags.StringVar(&f.suffix, "suffix", "", "what new columns add to the old names (default _uuid, _ulid or _bigint)")
		flags.IntVar(&f.batchSize, "batch-size", 1000, "rows filled at a time")
		flags.DurationVar(&f.pause, "pause", 0, "rest after each batch, such as 50ms")
	}
	if phase == "plan" || phase == "contract" {
		flags.BoolVar(&f.keepMapping, "keep-mapping", false, "keep old and new keys in the table TABLE_key_map")
		flags.BoolVar(&f.oldNames, "old-names", false, "give the new columns the old names")
	}
	if phase == "contract" {
		flags.BoolVar(&f.confirm, "confirm", false, "confirm that no code uses the old columns any more")
	}
	if phase == "abort" {
		flags.BoolVar(&f.confirm, "confirm", false, "drop a finished public ID, and its values")
	}
	if phase != "status" {
		flags.DurationVar(&f.lockTimeout, "lock-timeout", 50*time.Millisecond, "how long writers may wait while a step asks for its locks")
	}
	return cmd
}

// options turns the flags that were given into options.
func (f *rekeyFlags) options(cmd *cobra.Command) []rekey.Option {
	flags := cmd.Flags()
	var options []rekey.Option
	for _, flag := range []struct {
		given  bool
		option rekey.Option
	}{
		{flags.Changed("time-column"), rekey.WithTimeColumn(f.timeColumn)},
		{flags.Changed("column"), rekey.WithColumn(f.column)},
		{flags.Changed("suffix"), rekey.WithSuffix(f.suffix)},
		{flags.Changed("batch-size"), rekey.WithBatchSize(f.batchSize)},
		{flags.Changed("pause"), rekey.WithPause(f.pause)},
		{flags.Changed("lock-timeout"), rekey.WithLockTimeout(f.lockTimeout)},
		{f.publicID, rekey.WithPublicID()},
		{f.parentsFirst, rekey.WithParentsFirst()},
		{f.confirm, rekey.WithConfirmation()},
		{f.keepMapping, rekey.WithMapping()},
		{f.oldNames, rekey.WithOldNames()},
	} {
		if flag.given {
			options = append(options, flag.option)
		}
	}
	return options
}

func (f *rekeyFlags) run(cmd *cobra.Command, phase string) error {
	config, err := parseDSN(*f.dsn)
	if err != nil {
		return err
	}
	if f.table == "" {
		return errors.New("--table is required, such as orders or sales.orders")
	}
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	to, options := rekey.Target(strings.ToLower(f.to)), f.options(cmd)
	if phase == "plan" || phase == "expand" {
		if to == "" {
			return errors.New("--to is required: uuidv7, ulid, uuidv4, bigint or uuid")
		}
	} else if err := checkRekeyTarget(ctx, config, f.table, to); err != nil {
		return err
	}
	if phase == "plan" {
		report, err := rekey.Plan(ctx, config, f.table, to, options...)
		if err != nil {
			return f.explain(cmd, err)
		}
		if *f.json {
			return printJSON(out, report)
		}
		printRekeyPlan(out, report)
		return nil
	}

	progress := newRekeyProgress(cmd.ErrOrStderr())
	options = append(options, rekey.WithProgress(progress.report), rekey.WithLogger(progress.logger()))
	switch phase {
	case "expand":
		err = rekey.Expand(ctx, config, f.table, to, options...)
	case "swap":
		err = rekey.Swap(ctx, config, f.table, options...)
	case "contract":
		err = rekey.Contract(ctx, config, f.table, options...)
	case "abort":
		err = rekey.Abort(ctx, config, f.table, options...)
	}
	progress.endBar()
	if err != nil {
		return f.explain(cmd, err)
	}
	state, err := rekey.Status(ctx, config, f.table)
	if err != nil {
		return err
	}
	if *f.json {
		return printJSON(out, state)
	}
	printRekeyState(out, state)
	return nil
}

// checkRekeyTarget catches a --to that contradicts the change under way.
func checkRekeyTarget(ctx context.Context, config *pgx.ConnConfig, table string, to rekey.Target) error {
	if to == "" {
		return nil
	}
	state, err := rekey.Status(ctx, config, table)
	if err == nil && state.To != "" && state.To != to {
		return fmt.Errorf("the key of %s is being changed to %s, but --to says %s", state.Table, state.To, to)
	}
	return err
}

// explain words an error in terms of flags, and gives a refusal as JSON if asked.
func (f *rekeyFlags) explain(cmd *cobra.Command, err error) error {
	if refused, ok := errors.AsType[*rekey.RefusedError](err); ok {
		for n, reason := range refused.Reasons {
			refused.Reasons[n] = rekeyFlagNames.Replace(reason)
		}
		if *f.json {
			return errors.Join(err, printJSON(cmd.OutOrStdout(), struct {
				Table   string   `json:"table"`
				Refused []string `json:"refused"`
			}{refused.Table, refused.Reasons}))
		}
		return err
	}
	if errors.Is(err, rekey.ErrNotConfirmed) {
		return fmt.Errorf("%w: add --confirm once no code uses them", err)
	}
	return errors.New(rekeyFlagNames.Replace(err.Error()))
}

var rekeyFlagNames = strings.NewReplacer(
	"WithTimeColumn", "--time-column", "WithPublicID", "--public-id", "WithColumn", "--column", "WithSuffix", "--suffix",
	"WithBatchSize", "--batch-size", "WithPause", "--pause", "WithLockTimeout", "--lock-timeout",
	"WithMapping", "--keep-mapping", "WithOldNames", "--old-names", "WithParentsFirst", "--parents-first",
)
