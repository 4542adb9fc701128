package main

import (
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/pgxcodec"
	"github.com/pkid-go/pkid/retry"
)

// pay records two payments for an invoice, through pgx.
func pay(ctx context.Context, url, invoiceText string, out io.Writer) error {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return err
	}
	config.AfterConnect = pgxcodec.AfterConnect // all the set-up that pgx needs
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	defer pool.Close()

	invoice, err := idtype.Parse[InvoiceID](invoiceText)
	if err != nil {
		return err
	}

	// Both options are only here to show a collision. Leave them out of your program.
	payments, err := retry.NewTable[PaymentID]("payments", "id",
		retry.WithGenerator(&repeater{}),
		retry.WithOnCollision(func(_ context.Context, c retry.Collision) {
			fmt.Fprintf(out, "  collision: %s is taken, trying another ID\n", c.ID)
		}))
	if err != nil {
		return err
	}

	fmt.Fprintln(out, "Through pgx")
	for _, cents := range []int64{60_000, 40_000} {
		id, err := payments.Insert(ctx, retry.Pgx(pool), retry.Row{"invoice_id": invoice, "cents": cents})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  payment %s (uuid): %d cents\n", id, cents)
	}

	var due int64
	err = pool.QueryRow(ctx, `
		SELECT (SELECT sum(cents) FROM lines WHERE invoice_id = $1)
		     - (SELECT sum(cents) FROM payments WHERE invoice_id = $1)`, invoice).Scan(&due)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "  %s has %d cents due\n", invoice, due)
	return nil
}
