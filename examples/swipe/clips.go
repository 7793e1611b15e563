package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"feedfit/playback/media"
)

// clip is a video, with what a recommender would know of it.
type clip struct {
	id, title, creator string
	meanWatchMs        float64
	*media.Video

	// Addresses within the media folder.
	playlist string   // empty for an MP4
	files    []string // of each rendition
}

// inspectClip measures the files of one video, whose paths are within dir.
func inspectClip(ctx context.Context, dir, id string, paths ...string) (*clip, error) {
	locations := make([]string, len(paths))
	for i, name := range paths {
		locations[i] = filepath.Join(dir, name)
	}
	video, err := media.Inspect(ctx, locations...)
	if err != nil {
		return nil, err
	}
	if video.Live {
		return nil, fmt.Errorf("%s has no EXT-X-ENDLIST", locations[0])
	}
	address := func(name string) string { return (&url.URL{Path: filepath.ToSlash(name)}).EscapedPath() }
	c := &clip{id: id, title: id, meanWatchMs: video.UsualWatchMs(), Video: video}
	if video.Format == media.HLS {
		c.playlist = address(paths[0])
		return c, nil
	}
	for _, r := range video.Renditions {
		c.files = append(c.files, address(paths[slices.Index(locations, r.Location)]))
	}
	return c, nil
}

// loadClips finds a team's own videos. It names those that it must leave out, and what will hurt the others.
func loadClips(ctx context.Context, dir string) ([]*clip, error) {
	videos, err := findVideos(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("--videos %s: %w", dir, err)
	}
	var clips []*clip
	for _, v := range videos {
		c, err := inspectClip(ctx, dir, v.name, v.paths...)
		if err != nil {
			log.Printf("Leaving out %s: %v", v.name, err)
			continue
		}
		for _, warning := range c.Warnings {
			log.Printf("%s: %s", v.name, warning)
		}
		clips = append(clips, c)
	}
	if len(clips) == 0 {
		return nil, fmt.Errorf("--videos %s has no MP4 or HLS video that can be read", dir)
	}
	return clips, nil
}

// foundVideo is a playlist, or the MP4 files of one video.
type foundVideo struct {
	name  string
	paths []string
}

// findVideos takes each playlist for a video, each MP4 at the top, and the MP4s of each other folder.
// Files beside or below a playlist belong to it, unless both are playlists of segments.
func findVideos(dir fs.FS) (videos []foundVideo, err error) {
	var masters, playlists, mp4s []string
	err = fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains("/"+name, "/.") {
			return err
		}
		switch strings.ToLower(path.Ext(name)) {
		case ".mp4", ".m4v", ".mov":
			mp4s = append(mp4s, name)
		case ".m3u8":
			// One that cannot be read is named when it is inspected.
			if text, _ := fs.ReadFile(dir, name); bytes.Contains(text, []byte("#EXT-X-STREAM-INF")) {
				masters = append(masters, name)
			} else {
				playlists = append(playlists, name)
			}
		}
		return nil
	})
	playlists = slices.Concat(masters, slices.DeleteFunc(playlists, belongsTo(masters)))
	for _, name := range playlists {
		videos = append(videos, foundVideo{name, []string{name}})
	}
	for _, name := range mp4s {
		folder := path.Dir(name)
		switch i := slices.IndexFunc(videos, func(v foundVideo) bool { return v.name == folder }); {
		case folder == ".":
			videos = append(videos, foundVideo{name, []string{name}})
		case i >= 0:
			videos[i].paths = append(videos[i].paths, name)
		case !belongsTo(playlists)(name):
			videos = append(videos, foundVideo{folder, []string{name}})
		}
	}
	return videos, err
}

// belongsTo says whether a file is beside one of some playlists, or in a folder below one that is not at the top.
func belongsTo(playlists []string) func(name string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(playlists, func(playlist string) bool {
			return path.Dir(name) == path.Dir(playlist) || strings.HasPrefix(name, path.Dir(playlist)+"/")
		})
	}
}
