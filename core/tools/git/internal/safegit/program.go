package safegit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// appleStub looks for the developer tools' git each time it is started, which is slow.
	appleStub = "/usr/bin/git"
	// installationLifetime is how soon an upgrade of git is noticed.
	installationLifetime = 5 * time.Minute
)

// installation is what only git itself can say about where its parts lie.
type installation struct {
	program ports.Program
	// systemFiles hold the settings for all users.
	systemFiles []string
}

// installationCache saves asking git in every call.
type installationCache struct {
	mu sync.Mutex
	// onPath is the program that was asked.
	onPath  string
	expires time.Time
	installation
}

func (c *installationCache) get(ctx context.Context, r *Repository) (installation, error) {
	program, err := r.opener.starter.Program("git")
	if errors.Is(err, ports.ErrNoProgram) || program.Batch {
		return installation{}, refusal.New(refusal.Unavailable, "git is not installed, or not on Hostkeep's PATH; ask the owner to install it")
	} else if err != nil {
		return installation{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.onPath != program.Target || r.call.Now().After(c.expires) {
		found, err := r.askInstallation(ctx, program)
		if err != nil {
			return installation{}, err
		}
		c.onPath, c.expires, c.installation = program.Target, r.call.Now().Add(installationLifetime), found
	}
	return c.installation, nil
}

// askInstallation makes the only runs that are never confined. They are given no repository.
func (r *Repository) askInstallation(ctx context.Context, program ports.Program) (found installation, err error) {
	starter, nothing := r.opener.starter, r.Scratch.join("none")
	env := starter.OwnerEnvironment("GIT_DIR="+nothing, "GIT_CONFIG_GLOBAL="+nothing)
	for _, name := range []string{"GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value := r.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	ask := func(arguments ...string) (string, error) {
		command := Command{r, ports.Command{Program: program, Arguments: arguments, Dir: r.Scratch.join(ScratchWorkTree), Env: env}}
		return command.Output(ctx)
	}
	if r.host.System == "darwin" && program.Target == appleStub {
		folder, err := ask("--exec-path")
		if err != nil {
			return found, refusal.New(refusal.Unavailable, "git is not installed; ask the owner to run xcode-select --install")
		}
		if program, err = starter.Program(strings.TrimSpace(folder) + "/git"); err != nil {
			return found, err
		}
	}
	listed, err := ask("config", "--list", "--show-origin", "--name-only", "--no-includes", "-z")
	for record := range strings.SplitSeq(listed, "\x00") {
		if file, ok := strings.CutPrefix(record, "file:"); ok && !slices.Contains(found.systemFiles, file) {
			found.systemFiles = append(found.systemFiles, file)
		}
	}
	found.program = program
	return found, err
}
