package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const serverName = "hostkeep"

// Client is a program that starts MCP servers, and the file in which it keeps the user's servers.
type Client struct {
	Name, File string
	// section holds the servers, and typed says that an entry names its transport.
	section string
	typed   bool
	// defaults go into the entry unless the owner has set them.
	defaults settings
}

// codexDefaults change two defaults of Codex: it gives up on a call after a minute, which is
// less than approval and a task take, and it passes on no variable that leads to the desktop,
// so that a request could not open the console.
var codexDefaults = settings{
	"tool_timeout_sec": 11 * 60,
	"env_vars": words(`DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR XDG_CURRENT_DESKTOP
		DBUS_SESSION_BUS_ADDRESS BROWSER SSH_CONNECTION`),
}

// Clients lists the known clients, with this user's paths.
func Clients() []Client {
	home, _ := os.UserHomeDir()       // Add refuses a path that is not absolute
	settings, _ := os.UserConfigDir() // likewise
	codexHome := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	return []Client{
		{"claude-desktop", filepath.Join(claudeDesktopFolder(settings), "claude_desktop_config.json"), "mcpServers", false, nil},
		{"claude-code", filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"), "mcpServers", true, nil},
		{"cursor", filepath.Join(home, ".cursor", "mcp.json"), "mcpServers", true, nil},
		{"vscode", filepath.Join(settings, "Code", "User", "mcp.json"), "servers", true, nil},
		{"codex", filepath.Join(codexHome, "config.toml"), "mcp_servers", false, codexDefaults},
	}
}

// claudeDesktopFolder knows that the packaged Windows app sees a private copy of AppData.
func claudeDesktopFolder(settings string) string {
	if local := os.Getenv("LOCALAPPDATA"); local != "" {
		packaged, _ := filepath.Glob(filepath.Join(local, "Packages", "Claude_*", "LocalCache", "Roaming", "Claude"))
		if len(packaged) > 0 {
			return packaged[0]
		}
	}
	return filepath.Join(settings, "Claude")
}

// Entry is the program and the configuration file with which a client starts Hostkeep.
type Entry struct{ Program, ConfigFile string }

// NewEntry returns the entry for this program and a configuration file, which must exist.
func NewEntry(configFile string) (Entry, error) {
	if configFile == "" {
		return Entry{}, errors.New("there is no configuration yet; run: hostkeep init DIR")
	}
	program, err := os.Executable()
	if strings.Contains(program, "go-build") {
		err = errors.New("go run keeps no program for a client to start; use: go install ./cmd/hostkeep")
	}
	return Entry{program, configFile}, err
}

// settings returns the entry in the client's form, laid over an earlier one so that the owner's own additions stay.
func (c Client) settings(entry Entry, earlier any) settings {
	merged, env := settings{}, settings{}
	maps.Copy(merged, c.defaults)
	// An earlier entry with a url is dropped: Codex refuses its whole file if keys such as a token's are beside a command.
	if earlier, ok := earlier.(settings); ok && earlier["url"] == nil {
		maps.Copy(merged, earlier)
	}
	if earlier, ok := merged["env"].(settings); ok {
		maps.Copy(env, earlier)
	}
	// A desktop app starts without the user's PATH, and without the variables that say where the state is.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
	env["PATH"] = strings.Join(path, string(filepath.ListSeparator))
	for _, name := range []string{"HOSTKEEP_STATE_DIR", "XDG_STATE_HOME"} {
		if folder, err := filepath.Abs(os.Getenv(name)); err == nil && os.Getenv(name) != "" {
			env[name] = folder
		}
	}
	merged["command"], merged["env"] = entry.Program, env
	merged["args"] = []string{"stdio", "--config", entry.ConfigFile, "--client", c.Name}
	delete(merged, "type")
	if c.typed {
		merged["type"] = "stdio"
	}
	return merged
}

// Merge returns the text of the client's file with the entry in it, and all else as it was.
func (c Client) Merge(content string, entry Entry) (string, error) {
	merge := mergeJSON
	if filepath.Ext(c.File) == ".toml" {
		merge = mergeTOML
	}
	update := func(earlier any) settings { return c.settings(entry, earlier) }
	merged, err := merge(strings.ReplaceAll(content, "\r\n", "\n"), c.section, update)
	if strings.Contains(content, "\r\n") {
		merged = strings.ReplaceAll(merged, "\n", "\r\n")
	}
	return merged, err
}

// Add puts the entry in the client's file. If that changes a file, it returns the name of a copy of the old one.
func (c Client) Add(entry Entry) (backup string, err error) {
	if !filepath.IsAbs(c.File) {
		return "", errors.New("the home folder is not known")
	}
	backup, err = editFile(c.File, func(old string) (string, error) { return c.Merge(old, entry) })
	if err != nil {
		err = fmt.Errorf("%s was left as it is: %w; mend it, or add the entry by hand (run this without --write)", c.File, err)
	}
	return backup, err
}
