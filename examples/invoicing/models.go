package main

import "github.com/pkid-go/pkid/idtype"

// Each entity has a key type of its own, so passing one for another does not compile.
type (
	CustomerID = idtype.Serial[Customer] // BIGINT, assigned by the database
	InvoiceID  = idtype.ULID[Invoice]    // uuid
	LineID     = idtype.ObjectID[Line]   // bytea, 12 bytes
	PaymentID  = idtype.UUIDv7[Payment]  // uuid
)

// Customer is who gets invoices.
type Customer struct {
	ID   CustomerID
	Name string
}

// Invoice asks a customer for the sum of its lines.
type Invoice struct {
	ID         InvoiceID
	CustomerID CustomerID
	Customer   Customer
	Lines      []Line
	Payments   []Payment
}

// IDPrefix makes an InvoiceID read "inv_…" in text and JSON. It is not stored.
func (Invoice) IDPrefix() string { return "inv" }

// Line is an item on an invoice.
type Line struct {
	ID        LineID
	InvoiceID InvoiceID
	Item      string
	Cents     int64
}

// Payment settles some of an invoice.
type Payment struct {
	ID        PaymentID
	InvoiceID InvoiceID
	Cents     int64
}
