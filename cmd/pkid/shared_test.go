package main

import (
	"strings"
	"testing"
)

func TestMalformedDSNKeepsItsPasswordToItself(t *testing.T) {
	for _, dsn := range []string{
		"postgres://app:x@hunter2@localhost/shop",
		"postgres://app:123/hunter2@localhost/shop",
		"postgres://app:hunter2@localhost:port/shop",
		"host=localhost password = 'hunter2",
	} {
		if _, err := parseDSN(dsn); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", dsn, err)
		}
	}
	for _, dsn := range []string{"postgres://app:x%40hunter2@localhost/shop", "host=localhost password=x@hunter2"} {
		if config, err := parseDSN(dsn); err != nil || config.Password != "x@hunter2" {
			t.Errorf("%s: %v", dsn, err)
		}
	}
}
