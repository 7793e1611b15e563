package main

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"feedfit/config"
)

func newHealthcheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "healthcheck",
		Short:   "Exit with 0 if the service with these settings is ready",
		Example: "  feedfit healthcheck --listen 127.0.0.1:8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load(cmd.Flags())
			if err != nil {
				return err
			}
			addr := *settings.Main.Addr
			if addr.IP == nil || addr.IP.IsUnspecified() {
				addr.IP = net.IPv4(127, 0, 0, 1)
			}
			req, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, "http://"+addr.String()+"/readyz", nil)
			if err != nil {
				return err
			}
			direct := &http.Transport{DisableKeepAlives: true} // the default would use HTTP_PROXY
			answer, err := (&http.Client{Transport: direct, Timeout: 2 * time.Second}).Do(req)
			if err != nil {
				return err
			}
			defer answer.Body.Close()
			if answer.StatusCode != http.StatusOK {
				return fmt.Errorf("%s answered %s", req.URL, answer.Status)
			}
			return nil
		},
	}
	config.AddFlags(cmd.Flags())
	return cmd
}
