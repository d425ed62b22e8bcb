package bind

import "regexp"

// unsupportedFunction matches functions that PostgreSQL has and the library lacks, so that naming one is not taken for a misspelling.
var unsupportedFunction = regexp.MustCompile(`^(` +
	`(to|plainto|phraseto|websearch_to)_ts(vector|query)|ts_(rank|rank_cd|headline|rewrite|lexize|debug)|setweight|` + // Text search.
	`(int4|int8|num|ts|tstz|date)(multi)?range|range_(merge|agg|intersect_agg)|(lower|upper)_(inc|inf)|isempty|` + // Ranges.
	`point|line|lseg|box|path|polygon|circle|area|center|radius|diameter|` + // Geometry.
	`host|hostmask|netmask|masklen|network|broadcast|abbrev|family|inet_(merge|same_family)|` + // Networks.
	`xml[a-z]+|xpath(_exists)?|[a-z]+_to_xml[a-z_]*|enum_(first|last|range)|lo_[a-z_]+|` +
	`setseed|timeofday|txid_[a-z_]+|pg_((try_)?advisory_[a-z_]+|notify|listening_channels|current_xact_id|current_snapshot|read_file|ls_dir)` +
	`)$`)
