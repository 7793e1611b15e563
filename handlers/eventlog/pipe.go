package eventlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// pipe is a named pipe or a device. It stays open between writes, since closing it would end its reader's input.
type pipe struct {
	path string
	file *os.File    // nil until it has had a reader
	info fs.FileInfo // of file
}

var errNoReader = errors.New("nothing is reading the pipe")

func openPipe(path string) (*pipe, error) {
	p := &pipe{path: path}
	if err := p.open(); err != nil && !errors.Is(err, errNoReader) {
		return nil, err
	}
	return p, nil
}

// open does nothing unless the path leads to another pipe than the open one. It does not wait for a reader.
func (p *pipe) open() error {
	info, err := os.Stat(p.path)
	replaced := err == nil && !os.SameFile(info, p.info)
	switch {
	case p.file != nil && !replaced:
		return nil
	case err != nil:
		return err
	}
	fd, err := syscall.Open(p.path, syscall.O_WRONLY|syscall.O_APPEND|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if errors.Is(err, syscall.ENXIO) && info.Mode()&fs.ModeNamedPipe != 0 {
		err = errNoReader
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.path, err)
	}
	_ = p.Close()                        // It has no reader to tell of an error.
	err = syscall.SetNonblock(fd, false) // On macOS, Go cannot poll a named pipe.
	p.file, p.info = os.NewFile(uintptr(fd), p.path), info
	return err
}

func (p *pipe) Write(lines []byte) (int, error) {
	if err := p.open(); err != nil {
		return 0, err
	}
	return p.file.Write(lines)
}

func (p *pipe) Close() error {
	if p.file == nil {
		return nil
	}
	return p.file.Close()
}
