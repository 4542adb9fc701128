package main

import (
	"context"
	"errors"
	"log/slog"
	"math"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
	"github.com/pkid-go/pkid/lease"
	"github.com/pkid-go/pkid/retry"
)

// Order is a row on one of the shards.
type Order struct {
	ID     OrderID
	Number OrderNumber
}

type (
	// OrderID is an order's key.
	OrderID = idtype.Snowflake[Order]
	// OrderNumber is the short number that a customer sees.
	OrderNumber = idtype.ID[Order, kind.Int64, idtype.AsBigint]
)

const createOrders = `CREATE TABLE orders (id bigint PRIMARY KEY, number integer NOT NULL UNIQUE, customer integer NOT NULL)`

// write is one process of the service. It is told nothing about the others.
func write(ctx context.Context, urls []string) (err error) {
	shards, closeAll, err := open(urls)
	if err != nil {
		return err
	}
	defer closeAll()

	issuer := shards[0]
	if err := lease.Install(ctx, issuer); err != nil {
		return err
	}
	ids, err := lease.Snowflake[kind.Twitter](ctx, issuer, lease.WithLogger(slog.Default()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ids.Close()) }()
	numbers, err := lease.Int64(ctx, issuer, lease.WithStartAbove(100_000), lease.WithMax(math.MaxInt32), lease.WithBlockSize(100))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, numbers.Close()) }()

	orders, err := retry.NewTable[OrderID]("orders", "id", retry.WithGenerator(ids))
	if err != nil {
		return err
	}
	for customer := range ordersPerProcess {
		number, err := idtype.Next[OrderNumber](ctx, numbers)
		if err != nil {
			return err
		}
		shard := shards[customer%len(shards)]
		if _, err := orders.Insert(ctx, retry.Postgres(shard), retry.Row{"number": number, "customer": customer}); err != nil {
			return err
		}
	}
	return nil
}
