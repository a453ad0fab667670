//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// serve starts a collector on loopback for a command.
func serve(client *exec.Cmd) (stop func(), err error) {
	server := exec.Command("jrnl", "serve", filepath.Join(client.Dir, "../out"), "--listen", "127.0.0.1:0")
	out, err := server.StdoutPipe()
	if err := cmp.Or(err, server.Start()); err != nil {
		return nil, err
	}
	var url string
	_, err = fmt.Fscanf(out, "listening on %s\n", &url)
	client.Env = append(os.Environ(), "URL="+url+"/journals/bench", "BENCH="+os.Args[0])
	return func() { _, _ = server.Process.Kill(), server.Wait() }, err
}

// postLines is the least that any client must do to deliver entries one at a time.
func postLines(url string) error {
	lines := bufio.NewScanner(os.Stdin)
	for n := 0; lines.Scan(); n++ {
		request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(lines.Bytes()))
		if err != nil {
			return err
		}
		request.Header.Set("Idempotency-Key", strconv.Itoa(n))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if err := cmp.Or(err, response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %w", response.Status, err)
		}
	}
	return lines.Err()
}
