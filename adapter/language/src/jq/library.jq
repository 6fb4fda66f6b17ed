# What jq has and jaq lacks or does differently. A later definition hides an earlier one.

# The clock is the run's start and the zone is UTC, so that a replay gives the same value.
def now: $__now__;
def localtime: gmtime;
def strflocaltime($format): strftime($format);

# jaq makes no value of an empty text, so that `map(tonumber)` would drop a blank cell unseen.
def tonumber:
  if isnumber then .
  else [strings | try fromjson catch null] as $values
    | if ($values | length) == 1 and ($values[0] | isnumber) then $values[0]
      else error("\(tojson) is not a number") end
  end;

def delpaths($paths): without_paths($paths);
def del(f): without_paths([path(f)]);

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
