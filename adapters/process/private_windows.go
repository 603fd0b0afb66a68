package process

// shortPaths changes nothing: programs for Windows are used to long paths with spaces.
func shortPaths(home, temp, _ string) (string, string) { return home, temp }

func removeShortTemp(string) error { return nil }
