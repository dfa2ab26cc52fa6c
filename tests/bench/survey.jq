# The figures that `survey` prints, from the JSON of `giveway inspect`.

def right($width): tostring | " " * ([$width - length, 1] | max) + .;

# A line of the table. $least is the target, in percent, or null.
def share($what; $part; $whole; $least):
	($part | right(6)) + " of" + ($whole | right(6))
	+ (if $whole > 0 then $part * 1000 / $whole | floor | "\(. / 10 | floor).\(. % 10)%"
	   else "-" end | right(8))
	+ "  " + $what
	+ if $least == null then ""
	  elif $whole == 0 then "; not measured"
	  elif $part * 100 >= $least * $whole then "; target \($least)%: met"
	  else "; target \($least)%: MISSED"
	  end;

def count(condition): map(select(condition)) | length;
def can_switch: any(.techniques[]; . == "switch");

def keeps_room(entry):
	entry.blocks_per_sm >= .original.blocks_per_sm
	and entry.spill_store_bytes <= .original.spill_store_bytes
	and entry.spill_load_bytes <= .original.spill_load_bytes;

def tally($title):
	select(length > 0)
	| "", $title, (group_by(.) | sort_by(-length)[] | (length | right(6)) + "  " + .[0]);

.capability as $capability
| .kernels
| (map(select(.estimated | not) | .file) | unique | length) as $assembled
| map(select(.class == "sliced")) as $sliced
| ($sliced | map(select(.estimated | not))) as $measured
| ($sliced | map(select(.loops > 0))) as $looping
| share("files parse"; $parsed; $files; 100),
  share("rewrites pass ptxas, of the files with kernels that do";
	$assembled; $assembled + $refused; 100),
  share("kernels are sliced"; $sliced | length; length; 85),
  share("are guarded"; count(.class == "guarded"); length; null),
  share("are opaque"; count(.class == "opaque"); length; null),
  share("are sliced or guarded"; count(.class != "opaque"); length; 98),
  share("sliced kernels with a loop can switch";
	$looping | count(can_switch); $looping | length; 95),
  share("sliced kernels keep their room as workers";
	$measured | count(keeps_room(.worker)); $measured | length; 90),
  ($measured | map(select(can_switch))
   | share("that can switch keep it while resuming"; count(keeps_room(.resume)); length; null)),
  "",
  "Room is kept if ptxas -v shows as many blocks per SM on sm_\($capability) and no more spills.",
  "Blocks are sized as `giveway inspect --help` says, since PTX does not show the launch.",
  (map(select(.class == "guarded") | .reason) | tally("Guarded:")),
  (map(select(.class == "opaque") | .reason) | tally("Opaque:")),
  ($looping | map(select(can_switch | not) | .withheld.switch.reason)
   | tally("Sliced with a loop, but cannot switch:"))
