package main

import "github.com/spf13/cobra"

func newLeaseCommand() *cobra.Command { return &cobra.Command{Use: "lease", Hidden: true} }
