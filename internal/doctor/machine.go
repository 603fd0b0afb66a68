package doctor

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
)

func (e *Examination) checkConfinement(k *wiring.Keeper) {
	e.confinement = k.Confinement()
	switch e.confinement {
	case ports.ConfinementFull:
		e.ok("confinement", "full")
	case ports.ConfinementPartial:
		e.warn("confinement", "partial: this system gives Hostkeep no user namespaces, "+
			"so tasks have no draft and no loopback, and there is no run_command", namespaceAdvice())
	default:
		e.warn("confinement", "none: tasks run with full access as you, on the real files and not a draft",
			"read each request before you allow it, or use Linux 6.2 or later with Landlock switched on")
	}
}

func namespaceAdvice() string {
	restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") // only Ubuntu's kernels have it
	program, err := os.Executable()
	if err != nil || !bytes.HasPrefix(restricted, []byte("1")) {
		return "allow unprivileged user namespaces: see sysctl user.max_user_namespaces, " +
			"a service's RestrictNamespaces, or a container's seccomp profile"
	}
	return fmt.Sprintf(`save this as /etc/apparmor.d/hostkeep, then run: sudo apparmor_parser -r /etc/apparmor.d/hostkeep

abi <abi/4.0>,
profile hostkeep %q flags=(unconfined) {
  userns,
}`, system.RealPath(program))
}

func (e *Examination) checkGit(ctx context.Context, k *wiring.Keeper) {
	var said strings.Builder
	git, err := k.Starter().Program("git")
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		_, err = k.Starter().Run(ctx, ports.Command{
			Program: git, Arguments: []string{"--version"}, Dir: filepath.Dir(git.Path), Env: k.Starter().Environment(), Stdout: &said,
		})
	}
	var major, minor int
	if err == nil {
		_, err = fmt.Sscanf(said.String(), "git version %d.%d", &major, &minor)
	}
	switch {
	case err != nil:
		e.warn("git", "it is missing or does not run, so the git tools will not work",
			"install git, and run hostkeep connect again so that clients get its PATH")
	case slices.Compare([]int{major, minor}, []int{2, 32}) < 0:
		e.warn("git", strings.TrimSpace(said.String())+" is too old for the git tools", "install git 2.32 or later")
	default:
		e.ok("git", strings.TrimSpace(said.String()))
	}
}
