package console

import (
	"testing"
	"time"
)

func TestAnUnusedLinkLapses(t *testing.T) {
	var d sessions
	now := time.Now()
	late, timely := d.newCode(now), d.newCode(now)
	if _, ok := d.redeem(late, now.Add(LinkLifetime)); ok {
		t.Error("a lapsed link let a browser in")
	}
	if credential, _ := d.redeem(timely, now.Add(LinkLifetime-time.Second)); !d.valid(credential) {
		t.Error("a good link did not")
	}
}
