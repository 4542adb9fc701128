package main

import "github.com/spf13/cobra"

func newRekeyCommand() *cobra.Command { return &cobra.Command{Use: "rekey", Hidden: true} }
