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
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"feedfit/bandwidth"
	"feedfit/config"
	"feedfit/handlers"
	"feedfit/handlers/feed"
)

const (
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
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal kills
			return serve(ctx, settings, newLogger(cmd.ErrOrStderr(), settings.JSONLogs))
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

// serve runs until ctx ends, and leaves the data folder in order.
func serve(ctx context.Context, settings config.Serve, log *slog.Logger) error {
	catalogue, trial, err := loadFiles(settings.Method)
	if err != nil {
		return err
	}
	data, err := openData(settings, log)
	if err != nil {
		return err
	}
	learner, err := newLearning(settings, catalogue, trial, data, log)
	if err == nil {
		err = listen(ctx, settings, data, learner, log)
		if err := learner.Flush(); err != nil {
			log.Warn("the next start will work out the latest counters again", "cause", err)
		}
	}
	return errors.Join(err, data.close())
}

// listen answers until ctx ends, then lets the requests under way finish.
func listen(ctx context.Context, settings config.Serve, data *data, learner *learning, log *slog.Logger) error {
	service := &feed.Service{
		Model:     bandwidth.DefaultModel(),
		Histories: bandwidth.NewStore(settings.MaxClients),
		Policy:    learner.policy,
		Plays:     data,
		Secret:    data.secret,
		Now:       time.Now,
		Random:    rand.Uint64,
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
	if err := data.announce(adminSocket.Addr().String()); err != nil {
		log.Warn("feedfit export will not find this service", "cause", err)
	}

	mainServer := newServer(routes, log)
	adminServer := newServer(handlers.Admin(handlers.Options{
		Metrics: metrics, Key: settings.Admin.Key, Log: log, Learner: learner.Learner, Export: data.Export,
	}), log)
	group.Go(func() error { return mainServer.Serve(mainSocket) })
	group.Go(func() error { return adminServer.Serve(adminSocket) })
	group.Go(func() error {
		learner.learnUntilDone(ctx)
		return nil
	})
	go learner.trainUntilDone(ctx)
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
