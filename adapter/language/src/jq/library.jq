# What jq has and jaq lacks or does differently. A later definition hides an earlier one.

# The clock is the run's start and the zone is UTC, so that a replay gives the same value.
def now: $__now__;
def localtime: gmtime;
def strflocaltime($format): strftime($format);

# jaq makes no value of an empty text, so that `map(tonumber)` would drop a blank cell unseen.
def tonumber:
  def read: [try fromjson catch null] | select(length == 1)[0] | numbers;
  def with_zeros: replace_matches("^(?<sign>-?)\\.(?<digit>\\d)"; "\(.sign)0.\(.digit)"; "");
  if isnumber then .
  else (strings | read // (with_zeros | read)) // error("\(tojson) is not a number") end;

# jq lets pass what is not text, and reverses null.
def ltrimstr($start): if isstring and ($start | isstring) and startswith($start) then .[$start | length:] end;
def rtrimstr($tail): if isstring and ($tail | isstring) and endswith($tail) then .[:length - ($tail | length)] end;
def reverse: [.[range(length - 1; -1; -1)]];

def delpaths($paths): without_paths($paths);
def del(f): without_paths([path(f)]);

# jq's leaves out null and false, which an object flattened with it would lose.
def leaf_paths: paths(. < []);

# Makes the objects and arrays that the path passes through.
def setpath($path; $value):
  def at($depth):
    if $depth == ($path | length) then $value
    else $path[$depth] as $key
      | if $key | isnumber then . + [range(length; $key + 1) | null]
        elif . == null then {} end
      | .[$key] |= at($depth + 1)
    end;
  at(0);

def from_entries:
  reduce .[] as $entry ({};
    .[$entry | if .key != null then .key else .name // .Name // .Key // error("an entry has no key") end | tostring]
      = ($entry | if has("value") then .value else .Value end));
def with_entries(f): to_entries | map(f) | from_entries;

# jaq takes a first group that did not match for no group at all.
def scan($pattern; $flags):
  matches($pattern; "g" + $flags)[] | map(.string) | if length > 1 then .[1:] else .[0] end;
def scan($pattern): scan($pattern; "");

def sub(pattern; f; flags): replace_matches(pattern; f; flags);
def sub(pattern; f): replace_matches(pattern; f; "");
def gsub(pattern; f; flags): replace_matches(pattern; f; "g" + flags);
def gsub(pattern; f): replace_matches(pattern; f; "g");

def join($separator):
  [.[] | if . == null then "" else tostring end] | .[:-1][] += $separator | add // "";

def IN(source): . as $x | any(source; . == $x);
def IN(stream; source): any(stream == source; .);
def INDEX(stream; key): reduce stream as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);

def @csv:
  map(if isstring then "\"" + (. / "\"" | join("\"\"")) + "\""
      elif . >= [] then error("a CSV row holds no arrays or objects") end)
  | join(",");
def @tsv:
  def replace($old; $new): . / $old | join($new);
  map(if isstring then replace("\\"; "\\\\") | replace("\t"; "\\t") | replace("\r"; "\\r") | replace("\n"; "\\n")
      elif . >= [] then error("a TSV row holds no arrays or objects") end)
  | join("\t");
