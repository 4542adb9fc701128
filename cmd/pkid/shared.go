package main

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"
)

func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the result as JSON")
}

// printJSON prints one value on one line.
func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// addDSNFlag adds --dsn. It has no default, so that no command reaches a database
// that was not named, and help never shows a password.
func addDSNFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("dsn", "", "the PostgreSQL database, as a URL or key=value pairs (PGPASSWORD and .pgpass are honoured)")
}

// parseDSN reads --dsn. pgx's own error quotes the input and hides only the
// passwords that it can find, which in a malformed DSN is not all of them.
func parseDSN(dsn string) (*pgx.ConnConfig, error) {
	if dsn == "" {
		return nil, errors.New("--dsn is required, such as postgres://app@localhost/shop")
	}
	config, err := pgx.ParseConfig(dsn)
	if err != nil || spilled(dsn, config) {
		return nil, errors.New("--dsn is not a valid PostgreSQL URL or list of key=value pairs: check the port, sslmode and certificate files, and percent-encode special characters in a password")
	}
	return config, nil
}

// spilled reports whether a password with a bare @ or / was cut there. Its rest
// then passes for the host or the database, which connection errors print.
func spilled(dsn string, config *pgx.ConnConfig) bool {
	if !strings.Contains(dsn, "://") {
		return false
	}
	socket := strings.HasPrefix(config.Host, "/") || strings.HasPrefix(config.Host, "@")
	return !socket && strings.Contains(config.Host, "@") || strings.Contains(config.Database, "@") && !strings.Contains(dsn, "%40")
}
