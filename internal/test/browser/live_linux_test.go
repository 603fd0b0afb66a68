package browser_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/browser"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func (s *scene) choose(name, value string) {
	s.T.Helper()
	field := fmt.Sprintf(`document.querySelector("[name=%s]")`, name)
	s.Until(fmt.Sprintf(`(%s.value = %q) === %[1]s.value`, field, value))
	browser.Eval[bool](s.Page, field+`.dispatchEvent(new Event("change"))`)
}

func TestThePageStaysLive(t *testing.T) {
	chromium := browser.Start(t)

	t.Run("in any number of tabs, also when the connected one closes or the server stalls", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		origin, _, _ := strings.Cut(s.link, "#")
		var tabs []*browser.Page
		for range 6 {
			tabs = append(tabs, s.OpenTab(origin))
			tabs[len(tabs)-1].See(".status", "Live")
		}
		card := s.ask("write_file", write("a", "1"))
		for _, tab := range tabs {
			tab.See(card, "Write a")
		}
		for _, tab := range tabs {
			tab.Go("about:blank")
		}
		card = s.ask("write_file", write("b", "1"))

		// A closing tab's last message can arrive after the next tab's first.
		browser.Eval[bool](s.Page, `new Promise((done) => {
			const gone = () => !document.querySelector(".card");
			new MutationObserver(() => gone() && done(true)).observe(document.body, {subtree: true, childList: true});
			new BroadcastChannel("live").postMessage({ended: 0});
		})`)
		s.See(card, "Write b")

		testkit.Must(t, s.console.Signal(syscall.SIGSTOP))
		browser.Eval[float64](s.Page, `((now) => (Date.now = () => now() + 10000))(Date.now)()`)
		s.See(".status", "Not responding")
		testkit.Must(t, s.console.Signal(syscall.SIGCONT))
		s.See(".status", "Live")
	})

	t.Run("under a resting pointer, without moving its row or losing the focus", func(t *testing.T) {
		s := newScene(t, chromium, args{"approval": "auto"})
		row := fmt.Sprintf(`li[data-id=%q]`, s.client.OK("write_file", write("first", "1")).Fact("change"))
		s.Click("nav a", "Changes")
		s.Click(".stretch", "claude")
		s.Click(row+" .title", "")
		s.Type("\t\t")
		place := fmt.Sprintf(`Math.round(document.querySelector(%q).getBoundingClientRect().top)`, row)
		before := browser.Eval[int](s.Page, place)
		for n := range 3 {
			s.client.OK("write_file", write("later"+strconv.Itoa(n), "1"))
			s.See(".files", "later"+strconv.Itoa(n))
		}
		if after := browser.Eval[int](s.Page, place); after < before-1 || after > before+1 {
			t.Errorf("the row under the pointer moved from %d to %d", before, after)
		}
		s.Until(`document.activeElement.innerText === "Undo"`)
		s.Type("\r")
		s.See("dialog button.primary", "Undo")
		browser.Eval[bool](s.Page, `!document.querySelector("dialog button.primary").focus()`)
		s.settled(func() { s.Type("\r") })
		s.See(row, "Undone")
		s.Until(fmt.Sprintf(`document.activeElement.matches(%q) && document.activeElement.innerText === "Redo"`, row+" button"))
	})

	t.Run("in Activity, which filters and pages, and tells a key from its namesake", func(t *testing.T) {
		s := newScene(t, chromium, echoTask("hi"))
		s.client.Refused(refusal.Hidden, "read_file", args{"path": ".env"})
		for range 120 {
			s.client.OK("list_projects", nil)
		}
		key, secret, err := s.client.Keeper.Keys().Create(t.Context(), keys.Spec{Name: "claude"})
		testkit.Must(t, err)
		s.client = s.client.As(core.Unrestricted(key.ClientName()))
		s.answer(s.ask("run_task", args{"task": "say"}), "Allow for an hour", "Allowed")
		s.Click("nav a", "Access")
		s.See(".grants .key", "key "+key.ID[:4])
		s.press(".grants", "Revoke")
		// The row stays, but cannot be pressed, until the pointer has left.
		s.See(".grants .gone", "Run task say")

		s.Click("nav a", "Activity")
		s.See(".event", "Grant revoked for task say")
		s.See(".event", "You allowed for an hour: run_task say")
		s.See("tr.day", "day")
		s.See(".totals", "1 waited for you")
		s.Click(".pager button", "Older")
		s.See(".pager", "51–100 of 127")
		s.Click(".pager button", "Newer")
		s.See(".pager", "1–50 of 127")
		s.choose("outcome", "refused")
		s.See(".pager", "1–1 of 1")
		s.See(".call", "The path is hidden, as secrets are")
		s.choose("client", key.ClientName())
		s.See(".table .notice", "No record matches")
		s.Click(".filters button", "Clear")
		s.See(".pager", "of 127")
		s.choose("day", "2020-01-01")
		s.See(".table .notice", "No record matches")
		s.Click(".filters button", "Clear")

		manager := s.client.Keeper.Keys()
		_, code, err := manager.Pair(t.Context(), keys.Spec{Name: "guessed"})
		testkit.Must(t, err)
		for range 5 {
			_, _ = manager.Authorize(t.Context(), code[:10]+"ZZZZ-ZZZZ", keys.AuthRequest{})
		}
		s.See(".event", "Hostkeep ended this key")
		testkit.Must(t, manager.Revoke(t.Context(), "claude"))
		_, _ = manager.Authenticate(secret, "")
		s.See(".event", "A revoked or expired key was tried")
	})
}
