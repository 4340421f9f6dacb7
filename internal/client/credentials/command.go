package credentials

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"golang.org/x/oauth2"
)

const commandTimeout = time.Minute

// NewCommandSource returns a Source that executes arguments without a shell and reads a token from stdout.
// The command's output never appears in messages.
func NewCommandSource(arguments []string) Source {
	return &command{arguments: arguments, timeout: commandTimeout}
}

type command struct {
	arguments []string
	timeout   time.Duration
}

func (c *command) GetToken(ctx context.Context) (*oauth2.Token, error) {
	token, err := c.runCommand(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return &oauth2.Token{AccessToken: token}, err
}

// runCommand executes the command and returns its token. Errors omit c.arguments, which could contain a misplaced token.
func (c *command) runCommand(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var output cappedBuffer
	cmd := exec.CommandContext(ctx, c.arguments[0], c.arguments[1:]...)
	cmd.Stdout = &output
	err := runProcess(cmd)
	exitErr, isExitError := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", transientError{fmt.Errorf("the access token command didn't end within %.0f seconds, so it was stopped; run it yourself to see whether it waits for input", c.timeout.Seconds())}
	case isExitError:
		return "", transientError{fmt.Errorf("the access token command ended with %s; its output isn't shown, so run it yourself to see why", exitErr.ProcessState)}
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("the access token command can't be started: %w; its first element must be the program alone", cmp.Or(errors.Unwrap(err), err))
	}
	token, err := readToken(&output.buffer)
	if err != nil {
		return "", fmt.Errorf("the access token command printed no valid token: %w", err)
	}
	return token, nil
}

// cappedBuffer buffers enough bytes to detect a token longer than maxTokenBytes, and discards further writes.
type cappedBuffer struct {
	buffer bytes.Buffer
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if b.buffer.Len() <= 2*maxTokenBytes {
		b.buffer.Write(data)
	}
	return len(data), nil
}
