package gormtype

import (
	"time"

	"gorm.io/gorm"
)

// Model is gorm.Model with a key of the type I. Embed it:
//
//	type User struct {
//		gormtype.Model[idtype.ULID[User]]
//		Name string
//	}
type Model[I comparable] struct {
	ID        I `gorm:"primaryKey"`
	CreatedAt time.Time
	UpdatedAt time.Time
	DeletedAt gorm.DeletedAt `gorm:"index"`
}

// RegenerateHook lets a model that has a BeforeSave or BeforeCreate hook be
// retried. Those hooks run once, so whatever they derive from the ID would be stale
// after a collision; without this method the plugin returns [ErrCollision] instead.
type RegenerateHook interface {
	// AfterRegenerate runs when the model has a new ID, before the next attempt.
	// It renews what depends on the ID, and may be empty if nothing does.
	AfterRegenerate(tx *gorm.DB) error
}
