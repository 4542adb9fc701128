package kind_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

func ExampleNewGenerator() {
	generator, err := kind.NewGenerator[kind.ULID](
		kind.WithOrder(kind.Increment),
		kind.WithClock(func() time.Time { return time.UnixMilli(1469922850259) }),
		kind.WithEntropy(repeat(0)),
	)
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		fmt.Println(generator.Next(context.Background()))
	}
	// Output:
	// 01ARZ3NDEK0000000000000000 <nil>
	// 01ARZ3NDEK0000000000000001 <nil>
}

func ExampleSnowflake() {
	id := kind.Snowflake[kind.Discord](175928847299117063)
	created, _ := id.Time()
	worker, _ := id.Field("worker")
	fmt.Println(created, worker, id.Sequence())
	// Output: 2016-04-30 11:18:25.796 +0000 UTC 1 7
}

// Short is a sortable key of 100 bits, which is 20 characters.
type Short struct{}

func (Short) Layout() kind.Layout {
	return kind.Layout{Fields: []kind.Field{
		{Role: kind.Time, Bits: 48},
		{Role: kind.Random, Bits: 52},
	}}
}

func ExampleCustom() {
	format := kind.Describe[kind.Custom[Short]]()
	fmt.Println(format.TextLen(), format.Err())
	// Output: 20 <nil>
}

// Orders is a Snowflake layout with its own epoch and 64 workers.
type Orders struct{}

func (Orders) Layout() kind.Layout {
	return kind.Layout{
		Epoch: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC),
		Fields: []kind.Field{
			{Role: kind.Time, Bits: 43},
			{Role: kind.Worker, Bits: 6},
			{Role: kind.Sequence, Bits: 14},
		},
	}
}

func ExampleNewWorkerGenerator() {
	generator, err := kind.NewWorkerGenerator[kind.Snowflake[Orders]](17)
	if err != nil {
		log.Fatal(err)
	}
	id, err := generator.Next(context.Background())
	fmt.Println(id.Worker(), err)
	// Output: 17 <nil>
}

func ExampleNewUUIDv5() {
	fmt.Println(kind.NewUUIDv5(kind.NamespaceDNS(), "www.example.com"))
	// Output: 2ed6657d-e927-568b-95e1-2665a8aea6a2
}
