package main

import "github.com/spf13/cobra"

func newTemplateCommand() *cobra.Command { return &cobra.Command{Use: "template", Hidden: true} }
