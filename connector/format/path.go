package format

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

var extensions = map[string]string{
	".csv": "csv", ".tsv": "csv",
	".json": "json", ".jsonl": "json", ".ndjson": "json",
	".parquet": "parquet", ".geojson": "geojson",
	".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow", ".ipc": "arrow",
	".txt": "text", ".log": "text",
}

var compressions = map[string]codec.Compression{".gz": codec.Gzip, ".gzip": codec.Gzip, ".zst": codec.Zstd, ".zstd": codec.Zstd}

var otherCompressions = []string{".bz2", ".xz", ".lz4", ".zip"}

// otherFormats are well-known extensions, under which text would be a file that no program can open.
var otherFormats = strings.Fields(`.xlsx .xlsm .xlsb .xls .ods .avro .orc .xml .html .yaml .yml .pdf .docx
	.sqlite .sqlite3 .duckdb .shp .gpkg .kml .h5 .hdf5 .npy .pkl .msgpack .bson .tar .tgz .7z .rar`)

// refuseOtherFormat is for a file whose format no option names.
func refuseOtherFormat(path string) error {
	if extension := extensionOf(path); slices.Contains(otherFormats, extension) {
		return sqlerr.Unsupported("the format of a file such as %q", "*"+extension).
			WithHint("Use a file such as *.csv, *.json or *.parquet. If only the name misleads, add the option format.")
	}
	return nil
}

func lastExtension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// extensionOf looks past the extension of a compression.
func extensionOf(path string) string {
	if compressions[lastExtension(path)] != "" {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	return lastExtension(path)
}

// Implied returns the format that a file's extension implies, or "".
func Implied(path string) string { return extensions[extensionOf(path)] }

// IsFileName reports whether a name ends in the extension of a format.
func IsFileName(name string) bool { return Implied(name) != "" }

// IsColumnar reports whether a format is one that compresses its own parts, and has no lines.
func IsColumnar(name string) bool { return formats[strings.ToLower(name)].writer != nil }

// CompressionFrom reads the option "compression" as that of a whole file. It gives "" if there is none.
func CompressionFrom(options *connector.Options) codec.Compression {
	return codec.Compression(options.Choice("compression", string(codec.Uncompressed), string(codec.Gzip), string(codec.Zstd)))
}

// ImpliedCompression returns the compression that a file's extension implies.
func ImpliedCompression(path string) codec.Compression {
	return cmp.Or(compressions[lastExtension(path)], codec.Uncompressed)
}

// ForPath returns the options of a COPY to or from a file, with the format and the compression that the
// file's extensions imply if they name none. It leaves the given map as it is.
func ForPath(path string, options map[string]string) (map[string]string, error) {
	completed := map[string]string{}
	extension := extensionOf(path)
	_, named := options["format"]
	if err := refuseOtherFormat(path); err != nil && !named {
		return nil, err
	}
	if !named && extensions[extension] != "" {
		completed["format"] = extensions[extension]
		if extension == ".tsv" {
			completed["delimiter"] = "\t"
		}
	}
	if extension == ".arrows" && strings.EqualFold(cmp.Or(options["format"], "arrow"), "arrow") {
		completed["layout"] = "stream"
	}
	if compression := ImpliedCompression(path); compression != codec.Uncompressed {
		if name := cmp.Or(options["format"], completed["format"]); IsColumnar(name) && !strings.EqualFold(name, "geojson") {
			return nil, sqlerr.Unsupported("COPY with a compressed file of the %s format", name).
				WithHint("The format compresses its own parts, as the option compression says. Leave %s off the name.", lastExtension(path))
		}
		completed["compression"] = string(compression)
	}
	maps.Copy(completed, options)
	return completed, RefuseOtherCompression(path)
}

// RefuseOtherCompression fails for a name that implies a compression which is not supported.
// It does not quote the path, which may be a URL with a password.
func RefuseOtherCompression(path string) error {
	if slices.Contains(otherCompressions, lastExtension(path)) {
		return sqlerr.Unsupported("a compressed file such as %q", "*"+lastExtension(path)).WithHint("Use gzip or zstd.")
	}
	return nil
}
