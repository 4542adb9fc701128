package main

import "github.com/spf13/cobra"

func idCommands() []*cobra.Command { return nil }
