package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"feedfit/bandwidth"
	"feedfit/config"
	"feedfit/handlers"
	"feedfit/handlers/feed"
	"feedfit/playback"
)

const (
	maxPlayMarks  = 2_000_000
	maxPlayCells  = 100_000
	sweepEvery    = 10 * time.Minute
	shutdownGrace = 20 * time.Second // no request may take longer: see newServer
)

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: "Run the service.\n\nEvery flag is also an environment variable: --data-dir is FEEDFIT_DATA_DIR.\n" +
			"Flags beat the environment, which beats the file.",
		Example: "  feedfit serve --rct trial.csv\n  FEEDFIT_API_KEY=secret feedfit serve --listen :8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load(cmd.Flags())
			if err != nil {
				return err
			}
			return serve(cmd.Context(), settings, newLogger(cmd.ErrOrStderr(), settings.JSONLogs))
		},
	}
	config.AddFlags(cmd.Flags())
	return cmd
}

func newLogger(w io.Writer, asJSON bool) *slog.Logger {
	if asJSON {
		return slog.New(slog.NewJSONHandler(w, nil))
	}
	return slog.New(slog.NewTextHandler(w, nil))
}

// serve runs until ctx ends, then lets the requests under way finish.
func serve(ctx context.Context, settings config.Serve, log *slog.Logger) error {
	service, err := newService(settings, log)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	metrics := handlers.NewMetrics(service)
	routes, err := handlers.Main(handlers.Options{
		Feed: service, Metrics: metrics, Key: settings.Main.Key, Log: log, Ready: func() bool { return ctx.Err() == nil },
	})
	if err != nil {
		return err
	}
	mainSocket, err := net.ListenTCP("tcp", settings.Main.Addr)
	if err != nil {
		return fmt.Errorf("%w; --listen changes the address", err)
	}
	defer mainSocket.Close()
	adminSocket, err := net.ListenTCP("tcp", settings.Admin.Addr)
	if err != nil {
		return fmt.Errorf("%w; --admin-listen changes the address", err)
	}
	defer adminSocket.Close()

	mainServer := newServer(routes, log)
	adminServer := newServer(handlers.Admin(handlers.Options{Feed: service, Metrics: metrics, Key: settings.Admin.Key, Log: log}), log)
	group.Go(func() error { return mainServer.Serve(mainSocket) })
	group.Go(func() error { return adminServer.Serve(adminSocket) })
	log.Info("serving", "listen", mainSocket.Addr().String(), "admin", adminSocket.Addr().String(), "version", version())

	sweepUntilDone(ctx, service.Histories)
	log.Info("shutting down")
	time.Sleep(settings.ShutdownDelay)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	stopErr := errors.Join(mainServer.Shutdown(grace), adminServer.Close())
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return stopErr
}

func newServer(routes http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      15 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

func sweepUntilDone(ctx context.Context, histories *bandwidth.Store) {
	for ticks := time.Tick(sweepEvery); ; {
		select {
		case <-ticks:
			histories.Sweep()
		case <-ctx.Done():
			return
		}
	}
}

func newService(settings config.Serve, log *slog.Logger) (*feed.Service, error) {
	policy, err := loadPolicy(settings, log)
	if err != nil {
		return nil, err
	}
	secret, err := keepSecret(settings.DataDir)
	if errors.Is(err, errNoFolder) && !settings.DataDirChosen { // a user with no home to write in
		log.Warn("tickets will end with this process; set --data-dir", "cause", err)
		secret = newSecret()
	} else if err != nil {
		return nil, fmt.Errorf("data-dir: %w", err)
	}
	return &feed.Service{
		Model:     bandwidth.DefaultModel(),
		Histories: bandwidth.NewStore(settings.MaxClients),
		Policy:    policy,
		Plays:     playback.NewLedger(maxPlayMarks, maxPlayCells),
		Secret:    secret,
		Now:       time.Now,
		Random:    rand.Uint64,
	}, nil
}

func loadPolicy(settings config.Serve, log *slog.Logger) (*playback.Policy, error) {
	catalogue, err := playback.LoadCatalogue(settings.Treatments)
	if err != nil {
		return nil, err
	}
	if settings.RCT == "" {
		log.Info("no trial results, so everyone gets the default treatment; give some with --rct", "treatment", catalogue.Default().ID)
		return playback.NewPolicy(catalogue, nil), nil
	}
	trial, err := playback.LoadTrial(settings.RCT, catalogue)
	if err != nil {
		return nil, err
	}
	log.Info("read trial results", "file", settings.RCT, "cohorts", len(trial.Cohorts), "treatments", len(catalogue.Treatments))
	return playback.NewPolicy(catalogue, trial), nil
}
