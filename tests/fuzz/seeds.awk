# Writes each kernel of some PTX files to a file of its own in the folder `to`, with what came
# before it that is no kernel. A fuzzer gets further with many small seeds than with a few large.
FNR == 1 { common = "" }
/^\/\/|^$/ { next }
/^(\.visible )?\.entry/ { inside = 1 }
{ if (inside) kernel = kernel $0 "\n"; else common = common $0 "\n" }
inside && /^}/ {
	if (length(common kernel) < most) {
		file = to "/kernel-" ++count
		printf "%s%s", common, kernel > file
		close(file)
	}
	inside = 0
	kernel = ""
}
