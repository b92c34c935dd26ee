package main

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"kintsugi/config"
)

func passwordCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "password",
		Short:   "Print a password_hash for the password on the first line of standard input",
		Example: `  read -rs password && echo "$password" | kintsugi password`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("give the password on standard input; other users can see a command's arguments")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			lines := bufio.NewScanner(cmd.InOrStdin())
			if !lines.Scan() || lines.Text() == "" {
				return errors.Join(errors.New("standard input holds no password"), lines.Err())
			}
			hash, err := config.HashPassword(lines.Text())
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), hash)
			}
			return err
		},
	}
}
