package lease_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/pkid-go/pkid/gormtype"
	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
	"github.com/pkid-go/pkid/lease"
)

type Invoice struct {
	ID      idtype.ID[Invoice, kind.Int64, idtype.AsBigint]
	OrderID OrderID
	Order   Order
}

// Each generator serves every key of its kind.
func Example_gorm() {
	ctx, sqlDB := context.Background(), openIssuer()
	defer sqlDB.Close()
	snowflakes, err := lease.Snowflake[kind.Twitter](ctx, sqlDB, lease.WithWorkers(7, 9))
	if err != nil {
		log.Fatal(err)
	}
	integers, err := lease.Int64(ctx, sqlDB, lease.WithStartAbove(1000))
	if err != nil {
		log.Fatal(err)
	}

	db, err := gorm.Open(postgres.New(postgres.Config{Conn: sqlDB}))
	if err != nil {
		log.Fatal(err)
	}
	if err := db.Use(gormtype.New(gormtype.WithGenerator(snowflakes), gormtype.WithGenerator(integers))); err != nil {
		log.Fatal(err)
	}
	if err := gormtype.AutoMigrate(db, &Order{}, &Invoice{}); err != nil {
		log.Fatal(err)
	}

	var order Order
	if err := db.Create(&order).Error; err != nil {
		log.Fatal(err)
	}
	invoice := Invoice{OrderID: order.ID}
	if err := db.Create(&invoice).Error; err != nil {
		log.Fatal(err)
	}
	fmt.Println("invoice", invoice.ID, "for an order by worker", order.ID.Raw().Worker())
	fmt.Println(errors.Join(snowflakes.Close(), integers.Close()))
	// Output:
	// invoice 1001 for an order by worker 7
	// <nil>
}
