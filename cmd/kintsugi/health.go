package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"kintsugi/client"
	"kintsugi/config"
)

func healthCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "health --topology FILE",
		Short: "Succeed if the router on this machine serves; needs no password",
		Args:  noFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			topology, err := config.Load(path)
			if err != nil {
				return err
			}
			address := "http://" + client.OnThisMachine(topology.HTTP) + "/healthz"
			request, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, address, nil)
			if err != nil {
				return err
			}
			direct := http.Client{Transport: &http.Transport{}, Timeout: 5 * time.Second} // It takes no proxy from the environment.
			response, err := direct.Do(request)
			if err != nil {
				return fmt.Errorf("the router does not answer: %w", err)
			}
			defer func() { _ = response.Body.Close() }()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s answers %s", address, response.Status)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "ok")
			return err
		},
	}
	cmd.Flags().StringVar(&path, "topology", defaultTopology, "the topology `FILE`")
	return cmd
}
