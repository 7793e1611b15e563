package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"feedfit/config"
	"feedfit/handlers/ticket"
	"feedfit/playback/store"
)

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write all that a data folder or Valkey holds to a file, or to standard output",
		Long: "Write all that a data folder or Valkey holds to a file, or to standard output. The service may be running.\n" +
			"The export has the secret that seals tickets, so keep it private.",
		Example: "  feedfit export --data-dir /var/lib/feedfit backup.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := config.LoadData(cmd.Flags())
			if err != nil {
				return err
			}
			write := func(w io.Writer) error { return export(cmd.Context(), data, w) }
			if len(args) == 0 || args[0] == "-" {
				return write(cmd.OutOrStdout())
			}
			isStoreName := slices.Contains([]string{store.FileName, store.KeyFileName}, filepath.Base(args[0]))
			if isStoreName && same(filepath.Dir(args[0]), data.Dir) {
				return fmt.Errorf("%s is part of what is being exported", args[0])
			}
			if info, err := os.Lstat(args[0]); err == nil && !info.Mode().IsRegular() {
				return fmt.Errorf("%s is not a plain file; leave it out to write to standard output", args[0])
			}
			return store.WriteWhole(args[0], write, os.Rename)
		},
	}
	config.AddDataFlags(cmd.Flags())
	return cmd
}

func same(path, other string) bool {
	a, errA := os.Stat(path)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

func export(ctx context.Context, data config.Data, w io.Writer) error {
	if data.Valkey != nil {
		return store.ExportValkey(*data.Valkey, w)
	}
	return store.ExportFolder(data.Dir, w, func(adminAddr string) error {
		addr, err := net.ResolveTCPAddr("tcp", adminAddr)
		if err != nil {
			return err
		}
		answer, err := getLocal(ctx, *addr, "/api/export", data.AdminKey, 10*time.Minute)
		if err != nil {
			return err
		}
		defer answer.Close()
		_, err = io.Copy(w, answer)
		return err
	})
}

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import [FILE]",
		Short:   "Fill a new data folder or Valkey from an export in a file, or on standard input",
		Example: "  feedfit import --data-dir /var/lib/feedfit backup.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := config.LoadData(cmd.Flags())
			if err != nil {
				return err
			}
			if len(args) == 0 || args[0] == "-" {
				return importInto(data, cmd.InOrStdin())
			}
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			return importInto(data, file)
		},
	}
	config.AddDataFlags(cmd.Flags())
	return cmd
}

func importInto(data config.Data, r io.Reader) error {
	export := store.ReadExport(r)
	if _, ok := ticket.ParseKeyring(export.Keys); !ok {
		return errors.New("the input does not begin as the output of `feedfit export` does, with the ticket keys; " +
			"/api/export alone leaves them out")
	}
	if data.Valkey != nil {
		return store.ImportValkey(*data.Valkey, export)
	}
	return store.ImportFolder(data.Dir, export)
}
