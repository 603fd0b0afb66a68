//go:build !linux

package config

// mayHaveWriter assumes so, since only Linux can be asked.
func mayHaveWriter(string) bool { return true }
