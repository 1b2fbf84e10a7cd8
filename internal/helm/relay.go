package helm

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
)

// RelayFlag names the socket of an outer hpafix, which runs Helm. Helm starts a second hpafix as its post-renderer, and
// that one only relays the manifests. So the options and the plan never leave the memory of the outer process.
const RelayFlag = "--relay-to="

// endOfReply is the last byte of a complete reply. Helm 3 would take a truncated reply for the whole release.
const endOfReply = 0

// A relay serves a Filter on a socket that only the user can reach.
type relay struct {
	dir      string
	listener net.Listener
	// firstErr receives the first error of any connection, or nil, once the listener is closed.
	firstErr chan error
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
	r := &relay{dir: dir, listener: listener, firstErr: make(chan error, 1)}
	go func() { r.firstErr <- r.serve(filter) }()
	return r, nil
}

// serve answers connections until the listener is closed.
func (r *relay) serve(filter Filter) (firstErr error) {
	for {
		connection, err := r.listener.Accept()
		if err != nil {
			return firstErr
		}
		err = answer(connection, filter)
		if firstErr == nil {
			firstErr = err
		}
		_ = connection.Close()
	}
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
	reply := net.Buffers{filtered, {endOfReply}}
	_, err = reply.WriteTo(connection)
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

// close stops serving, removes the socket, and returns the post-renderer's first error.
func (r *relay) close() error {
	_ = r.listener.Close()
	filterErr := <-r.firstErr
	removeErr := os.RemoveAll(r.dir)
	if filterErr != nil {
		return filterErr
	}
	return removeErr
}

// Relay sends the manifests to the outer hpafix, and returns its reply. It runs in the process that Helm started.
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
	filtered, complete := bytes.CutSuffix(reply, []byte{endOfReply})
	if err == nil && !complete {
		err = errors.New("stopped")
	}
	return filtered, err
}
