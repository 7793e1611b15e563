// Command swipe is a small vertical feed that really plays: a toy recommender that calls feedfit, clips behind a
// throttled link, and a page that uses the browser package. It runs in a clone, and needs npm.
//
//	go run ./examples/swipe                  # makes its own clips, with ffmpeg
//	go run ./examples/swipe --videos DIR
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"feedfit/loadtest/replay"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8090", "address of the page; give your machine's own to open it on a phone")
	traces := flag.String("traces", "", "file of bandwidth traces, as for feedfit replay (default: generated 3G trips)")
	videos := flag.String("videos", "", "folder of your own MP4 or HLS clips (default: generated ones)")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("swipe: %q is not a flag. For your own clips, give --videos DIR", flag.Arg(0))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *listen, *traces, *videos)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		log.Fatal("swipe: ", err)
	}
}

func run(ctx context.Context, listen, tracesPath, videosDir string) error {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
	if err != nil {
		return err
	}
	defer socket.Close()
	data, err := replay.Load(tracesPath, "")
	if err != nil {
		return err
	}
	root, err := findClone(ctx)
	if err != nil {
		return err
	}
	if err := installPlayers(ctx, root); err != nil {
		return err
	}
	mediaDir, clips, err := findClips(ctx, videosDir)
	if err != nil {
		return err
	}
	log.Print("Building feedfit.")
	feedfit, err := startService(ctx, root)
	if err != nil {
		return err
	}
	defer feedfit.stop()

	site := newSite(root, feedfit.url, mediaDir, clips, data.Files[0].Traces)
	server := &http.Server{Handler: site.routes(), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	fmt.Printf("Feed:      http://%s\nDashboard: %s\n", socket.Addr(), feedfit.adminURL)
	if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// findClips gives those of a folder, or else generated ones, enough that an offer holds none that was seen lately.
func findClips(ctx context.Context, videosDir string) (dir string, clips []*clip, err error) {
	if videosDir != "" {
		clips, err = loadClips(ctx, videosDir)
		return videosDir, clips, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(cache, "feedfit-swipe")
	log.Print("Making clips in ", dir, ". The first time takes a minute or so.")
	clips, err = makeClips(ctx, drawRecipes(offerLength+repeatGap, phoneHeight), dir)
	return dir, clips, err
}

// findClone gives the folder of the feedfit module that the command runs in.
func findClone(ctx context.Context) (string, error) {
	dir, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "feedfit").Output()
	if err != nil {
		return "", fmt.Errorf("run this in a clone of feedfit: %w", err)
	}
	return strings.TrimSpace(string(dir)), nil
}

// hasPlayers says whether npm has installed the libraries that the page imports.
func hasPlayers(root string) bool {
	_, hlsErr := os.Stat(filepath.Join(root, "node_modules/hls.js"))
	_, mp4Err := os.Stat(filepath.Join(root, "node_modules/mp4box"))
	return hlsErr == nil && mp4Err == nil
}

func installPlayers(ctx context.Context, root string) error {
	if hasPlayers(root) {
		return nil
	}
	log.Print("Installing hls.js and mp4box.")
	return runIn(ctx, root, "npm", "ci", "--no-audit", "--no-fund")
}

// runIn runs a program to its end. An error holds all that it printed.
func runIn(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
