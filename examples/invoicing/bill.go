package main

import (
	"context"
	"fmt"
	"io"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/pkid-go/pkid/gormtype"
)

// bill makes the tables and writes an invoice, through GORM.
func bill(ctx context.Context, url string, out io.Writer) (id InvoiceID, err error) {
	db, err := gorm.Open(postgres.Open(url))
	if err != nil {
		return id, err
	}
	pool, err := db.DB()
	if err != nil {
		return id, err
	}
	defer pool.Close()

	// This line is all the set-up that GORM needs.
	if err := db.Use(gormtype.New()); err != nil {
		return id, err
	}
	db = db.WithContext(ctx)
	if err := gormtype.AutoMigrate(db, &Customer{}, &Invoice{}, &Line{}, &Payment{}); err != nil {
		return id, err
	}

	// Create fills every key, and would retry one that was taken.
	created := Invoice{
		Customer: Customer{Name: "Example Ltd"},
		Lines:    []Line{{Item: "Design", Cents: 90_000}, {Item: "Hosting", Cents: 10_000}},
	}
	if err := db.Create(&created).Error; err != nil {
		return id, err
	}

	var invoice Invoice
	if err := db.Preload("Customer").Preload("Lines").First(&invoice, created.ID).Error; err != nil {
		return id, err
	}
	fmt.Fprintln(out, "Through GORM")
	fmt.Fprintf(out, "  customer %s (BIGINT): %s\n", invoice.Customer.ID, invoice.Customer.Name)
	fmt.Fprintf(out, "  invoice %s (uuid)\n", invoice.ID)
	for _, line := range invoice.Lines {
		fmt.Fprintf(out, "  line %s (bytea): %s, %d cents\n", line.ID, line.Item, line.Cents)
	}
	return invoice.ID, nil
}
