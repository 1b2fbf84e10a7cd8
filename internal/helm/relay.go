package helm

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
)

// RelayFlag makes hpafix, as the post-renderer of a Helm that another hpafix
// runs, hand the manifests to that one. All that it knows stays in its memory.
const RelayFlag = "--relay-to="

// done ends a complete answer. Helm 3 would take a part for the whole release.
const done = 0

// A relay serves a Filter on a socket that only the user can reach.
type relay struct {
	dir      string
	listener net.Listener
	result   chan error
}

func listen(filter Filter) (*relay, error) {
	// A socket's path is limited to about 100 bytes.
	parent := os.TempDir()
	if len(parent) > 70 {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "hpafix-")
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	r := &relay{dir, listener, make(chan error, 1)}
	go func() {
		var first error
		for {
			connection, err := listener.Accept()
			if err != nil {
				r.result <- first
				return
			}
			first = cmp.Or(first, answer(connection, filter))
			_ = connection.Close()
		}
	}()
	return r, nil
}

func answer(connection net.Conn, filter Filter) error {
	rendered, err := io.ReadAll(connection)
	if err != nil {
		return err
	}
	filtered, err := filter(rendered)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(filtered)) == 0 {
		filtered = []byte(NoManifests)
	}
	_, err = (&net.Buffers{filtered, {done}}).WriteTo(connection)
	return err
}

// flags makes Helm call the relay: Helm 3 by this program's path, and Helm 4 through the installed plugin.
func (r *relay) flags(major int) []string {
	program := "hpafix"
	if self, err := os.Executable(); err == nil && major == 3 {
		program = self
	}
	return []string{"--post-renderer=" + program, "--post-renderer-args=" + RelayFlag + r.listener.Addr().String()}
}

// close returns the post-renderer's first error.
func (r *relay) close() error {
	_ = r.listener.Close()
	return cmp.Or(<-r.result, os.RemoveAll(r.dir))
}

// Relay is the post-renderer's side.
func Relay(socket string, rendered io.Reader) ([]byte, error) {
	connection, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }()
	if _, err := io.Copy(connection, rendered); err != nil {
		return nil, err
	}
	if err := connection.CloseWrite(); err != nil {
		return nil, err
	}
	reply, err := io.ReadAll(connection)
	filtered, complete := bytes.CutSuffix(reply, []byte{done})
	if err == nil && !complete {
		err = errors.New("stopped")
	}
	return filtered, err
}
