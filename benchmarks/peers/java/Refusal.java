/** Why a start is skipped. `until` is 0, and `parent` null, where there is none. */
record Refusal(String reason, String detail, String setting, long until, String parent) {}
