package config

import (
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"github.com/valkey-io/valkey-go"
)

// Data is the settings of the commands that move a data folder.
type Data struct {
	Dir      string
	Valkey   *valkey.ClientOption // unless nil, used in place of the folder
	AdminKey string               // of a service that may be running on the folder
}

// AddDataFlags declares the flags that LoadData reads.
func AddDataFlags(flags *pflag.FlagSet) {
	addConfigFlag(flags)
	addDataDirFlag(flags)
	addValkeyFlag(flags)
}

func addDataDirFlag(flags *pflag.FlagSet) {
	var dataDir string
	if dir, err := os.UserConfigDir(); err == nil {
		dataDir = filepath.Join(dir, "feedfit")
	}
	flags.String("data-dir", dataDir, "`folder` for what must survive a restart")
}

// LoadData reads parsed flags, the environment and the settings file.
func LoadData(flags *pflag.FlagSet) (Data, error) {
	v, err := newValues(flags)
	if err != nil {
		return Data{}, err
	}
	d := Data{v.GetString("data-dir"), v.valkey(), v.secret("FEEDFIT_ADMIN_KEY")}
	v.require(d.Dir != "" || d.Valkey != nil, "data-dir", "a folder")
	return d, v.err()
}
