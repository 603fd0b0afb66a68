package setup_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/internal/setup"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func client(name string) setup.Client {
	return setup.Clients()[slices.IndexFunc(setup.Clients(), func(c setup.Client) bool { return c.Name == name })]
}

func TestConnectKeepsTheRestOfTheFileAndABackup(t *testing.T) {
	for name, parts := range map[string][]string{
		"vscode":      {"\ufeff// mine\r\n{\r\n\t\"servers\": {", "\r\n\t\t\"other\": {\"command\": \"x\"}, // keep\r\n\t},\r\n\t\"inputs\": []\r\n}\r\n"},
		"claude-code": {"{", "\n  \"zeta\": 12345678901234567890,\n  \"alpha\": \"<\\u00e9>\"\n}"},
		"cursor":      {`{"mcpServers": {"hostkeep": `, `{"command": "old", "env": {"MINE": "1"}}`, `}}`},
		"codex":       {"# mine\nmodel = \"x\"\n", "[mcp_servers.hostkeep]\ncommand = \"old\"\nenv = { MINE = \"1\" }\n", "# the other\n[mcp_servers.other]\ncommand = \"y\"\n"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.New(t)
			t.Setenv("CODEX_HOME", "")
			t.Setenv("CLAUDE_CONFIG_DIR", "")
			c, old := client(name), strings.Join(parts, "")
			testkit.Must(t, os.MkdirAll(filepath.Dir(c.File), 0o700))
			testkit.Must(t, os.WriteFile(c.File, []byte(old), 0o600))
			entry := setup.Entry{Program: `C:\it's "here"\hostkeep`, ConfigFile: "config.yaml"}
			backup, err := c.Add(entry)
			testkit.Must(t, err)
			kept, _ := os.ReadFile(backup)
			raw, _ := os.ReadFile(c.File)
			got := string(raw)
			if string(kept) != old || !strings.HasPrefix(got, parts[0]) || !strings.Contains(got, parts[len(parts)-1]) ||
				!strings.Contains(got, "--client") || strings.Contains(got, `"old"`) || strings.Contains(old, "MINE") != strings.Contains(got, "MINE") {
				t.Errorf("the file became:\n%s", got)
			}
			if again, err := c.Add(entry); again != "" || err != nil {
				t.Errorf("adding it again changed the file: %v", err)
			}
		})
	}
}

func TestAnEntryForCodexReplacesARemoteOneAndKeepsTheOwnersTimeout(t *testing.T) {
	codex := client("codex")
	merge := func(ours string) (string, error) {
		return codex.Merge("[mcp_servers.hostkeep]\n"+ours, setup.Entry{Program: "hostkeep", ConfigFile: "config.yaml"})
	}
	got, err := merge("url = 'http://127.0.0.1:7411/mcp'\nbearer_token_env_var = 'KEY'\n")
	if err != nil || strings.Contains(got, "url") || strings.Contains(got, "bearer") || !strings.Contains(got, "tool_timeout_sec = 660") || !strings.Contains(got, "'DISPLAY'") {
		t.Errorf("%v:\n%s", err, got)
	}
	if got, err = merge("command = 'old'\ntool_timeout_sec = 5\n"); err != nil || !strings.Contains(got, "tool_timeout_sec = 5\n") {
		t.Errorf("%v:\n%s", err, got)
	}
	if _, err = merge("command = old\n"); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a slip in line 2 gave %v", err)
	}
}

func TestAFileThatCannotBeExtendedSafelyIsRefused(t *testing.T) {
	for name, contents := range map[string][]string{
		"cursor": {`{"mcpServers": `, `[]`, `{"mcpServers": []}`},
		"codex":  {`model = `, `mcp_servers = { other = { command = "x" } }`, "text = '''\n[mcp_servers.hostkeep]\nmine\n'''\n"},
	} {
		for _, content := range contents {
			if merged, err := client(name).Merge(content, setup.Entry{Program: "x"}); err == nil {
				t.Errorf("%q became %q", content, merged)
			}
		}
	}
}
