package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"feedfit/bandwidth"
	"feedfit/config"
	"feedfit/handlers/feed"
	"feedfit/handlers/links"
	"feedfit/handlers/ticket"
	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/playback/store"
)

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: "Run the service.\n\nEvery flag is also an environment variable: --data-dir is FEEDFIT_DATA_DIR.\n" +
			"Flags beat the environment, which beats the file. SIGHUP reloads --treatments and --rct.",
		Example: "  feedfit serve --rct trial.csv\n  FEEDFIT_API_KEY=secret feedfit serve --listen :8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load(cmd.Flags())
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return serve(ctx, settings, newLogger(cmd.ErrOrStderr(), settings.JSONLogs), func(_, _ string) {})
		},
	}
	config.AddFlags(cmd.Flags())
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		cmd.Printf("Usage:\n  %s\n\nExamples:\n%s\n%s", cmd.UseLine(), cmd.Example, config.GroupedUsages(cmd.Flags()))
		return nil
	})
	return cmd
}

func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills.
	return ctx, stop
}

func newLogger(w io.Writer, asJSON bool) *slog.Logger {
	if asJSON {
		return slog.New(slog.NewJSONHandler(w, nil))
	}
	return slog.New(slog.NewTextHandler(w, nil))
}

// serve runs until ctx ends, and leaves its state in order. It tells started its addresses.
func serve(ctx context.Context, settings config.Serve, log *slog.Logger, started func(main, admin string)) error {
	tuneRuntime(&settings)
	// SIGHUP would kill the process until this, and loading a large store takes seconds.
	hangups := make(chan os.Signal, 1)
	if !settings.Simulated { // The demo ends with its terminal.
		signal.Notify(hangups, syscall.SIGHUP)
	}
	defer signal.Stop(hangups)
	files, err := loadFiles(settings.Method)
	if err != nil {
		return err
	}
	stopProfiling, err := startProfiling(settings.Pyroscope, log)
	if err != nil {
		return err
	}
	defer stopProfiling()
	p, err := openParts(settings, files, log)
	if err != nil {
		return err
	}
	reloading, stopReloading := context.WithCancel(ctx)
	defer stopReloading()
	go reloadOn(reloading, hangups, settings.Method, p.learner, log)
	err = listen(ctx, settings, p, log, started)
	p.learner.Close()
	return errors.Join(err, p.store.Close())
}

// parts are what the service keeps its state in.
type parts struct {
	store     store.Store
	learner   *live.Host
	keys      ticket.Keeper
	clients   *bandwidth.Store // the histories in this process's memory
	histories feed.Histories
	regions   *links.Regions
	announce  func(adminAddr string) error
}

func openParts(settings config.Serve, files playback.Files, log *slog.Logger) (*parts, error) {
	p := &parts{regions: links.NewRegions(), announce: func(string) error { return nil }}
	p.clients = bandwidth.NewStoreWithMemory(settings.MaxClients, settings.RememberFor)
	learners := []links.Maker{p.regions.Learner}
	if settings.Valkey != nil {
		learners = append(learners, links.Eraser(p.clients))
		shared, err := store.OpenValkey(*settings.Valkey, settings.MaxPlays, log)
		if err != nil {
			return nil, err
		}
		p.store, p.histories = shared, bandwidth.NewShared(shared.Client, p.clients, settings.ValkeyBudget)
	} else {
		folder, err := store.OpenFolder(settings.DataDir, settings.MaxPlays)
		if err != nil {
			return nil, fmt.Errorf("data-dir: %w", err)
		}
		p.store, p.histories, p.announce = folder, p.clients, folder.Announce
	}
	var err error
	p.learner, err = live.Start(live.Options{
		Settings: settings.Learning, Files: files, MaxPlays: settings.MaxPlays, Store: p.store, Keys: &p.keys,
		Now: time.Now, Log: log, Interval: live.Interval, Learners: learners,
	})
	if err != nil {
		return nil, errors.Join(err, p.store.Close())
	}
	p.regions.Offer = p.learner.Offer
	return p, nil
}

// reloadOn reads the treatments and trial files again at each signal, until ctx ends.
func reloadOn(ctx context.Context, signals <-chan os.Signal, from config.Method, to *live.Host, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		files, err := loadFiles(from)
		if err == nil {
			err = to.Reload(files)
		}
		if err != nil {
			log.Error("the files were not reloaded, and the old ones stay", "error", err)
		} else {
			log.Info("reloaded the treatments and trial files", "treatments", len(files.Catalogue.Treatments))
		}
	}
}
