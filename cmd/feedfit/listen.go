package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"feedfit/bandwidth"
	"feedfit/config"
	"feedfit/handlers"
	"feedfit/handlers/admin"
	"feedfit/handlers/admission"
	"feedfit/handlers/feed"
)

// shutdownGrace is longer than the main listener lets any request take.
const shutdownGrace = 20 * time.Second

// listen answers until ctx ends, then drains.
func listen(
	ctx context.Context, settings config.Serve, p *parts, log *slog.Logger, started func(main, admin string),
) error {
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
	var publicSocket *net.TCPListener
	if settings.Public != nil {
		if publicSocket, err = net.ListenTCP("tcp", settings.Public); err != nil {
			return fmt.Errorf("%w; --public-listen changes the address", err)
		}
		defer publicSocket.Close()
	}
	if err := p.announce(adminSocket.Addr().String()); err != nil {
		log.Warn("feedfit export will not find this service", "cause", err)
	}

	// Upkeep goes on while requests drain.
	upkeep, stopUpkeep := context.WithCancel(context.WithoutCancel(ctx))
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer stopUpkeep()
	meter := admission.NewWaitMeter(log)
	jobs.Go(func() { meter.Run(upkeep) })
	jobs.Go(func() {
		for sleep(upkeep, 10*time.Minute) {
			p.clients.Sweep()
		}
	})

	gate := admission.NewGate(admission.Limits{MaxWait: settings.MaxWait, Wait: meter.Wait, BodyBytes: settings.BodyBytes})
	options := handlers.Options{
		Feed: &feed.Service{
			Model: bandwidth.DefaultModel(), Patience: settings.Patience, Histories: p.histories,
			Regions: p.regions,
			Policy:  p.learner.Policy, Plays: p.learner, Keys: p.keys.Keyring, Now: time.Now, Random: rand.Uint64,
			Rollout: settings.Learning.Rollout,
		},
		Metrics: handlers.NewMetrics(handlers.Gauges{
			Clients: p.clients.Len, StoreUp: p.store.Up, Learner: p.learner, Wait: meter,
		}),
		Gate: gate, Keys: settings.Main.Keys, Log: log,
	}
	stopEventLog, err := startEventLog(settings.EventLog, &options, log)
	if err != nil {
		return err
	}
	defer stopEventLog()
	routes, err := handlers.Main(options)
	if err != nil {
		return err
	}
	adminRoutes := admin.Routes(admin.Options{
		Learner: p.learner, Export: p.store.Export, Playground: handlers.Playground(options), Describe: handlers.Describe,
		Metrics: options.Metrics.Handler(), Keys: settings.Admin.Keys, Log: log, Simulated: settings.Simulated,
		MetricsKeys: settings.MetricsKeys,
		Priors:      p.regions.Priors, Forget: handlers.Forget(options, p.learner.Append),
	})
	mainLimits := admission.ServerLimits{MaxConnections: settings.MaxConnections, WriteTimeout: 15 * time.Second}
	var servers []*admission.Server // of plans and reports
	addresses := []any{"listen", mainSocket.Addr().String(), "admin", adminSocket.Addr().String()}
	if publicSocket != nil {
		mainLimits.MaxConnections = (settings.MaxConnections + 1) / 2
		servers = append(servers, admission.NewServer(publicSocket, handlers.Public(routes, log), mainLimits, log))
		addresses = append(addresses, "public", publicSocket.Addr().String())
	}
	servers = append(servers, admission.NewServer(mainSocket, routes, mainLimits, log))
	adminLimits := admission.ServerLimits{MaxConnections: 128, WriteTimeout: 10 * time.Minute}
	adminServer := admission.NewServer(adminSocket, adminRoutes, adminLimits, log)
	failed := make(chan error, len(servers)+1)
	for _, server := range append(servers, adminServer) {
		go func() { failed <- server.Serve() }()
	}
	log.Info("serving", append(addresses, "version", version())...)
	started(mainSocket.Addr().String(), adminSocket.Addr().String())

	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	log.Info("shutting down")
	gate.Drain()
	time.Sleep(settings.ShutdownDelay)
	gate.AwaitQuiet()
	grace, cancel := context.WithTimeout(upkeep, shutdownGrace)
	defer cancel()
	for _, server := range servers {
		if server.Shutdown(grace) != nil {
			log.Warn("cut off the requests that had stalled")
		}
		err = errors.Join(err, server.Close())
	}
	return errors.Join(err, adminServer.Close())
}

// sleep says whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
