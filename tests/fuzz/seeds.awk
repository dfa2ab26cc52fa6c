# Writes each kernel of some PTX files to a file of its own in the folder `to`, with what came
# before it that is no kernel. A fuzzer gets further with many small seeds than with a few large.
# Each line of a .txt file is a whole module but for its header.
FILENAME ~ /\.txt$/ { write(".version 7.4 .target sm_75 .address_size 64\n" $0 "\n"); next }
FNR == 1 { common = "" }
/^\/\/|^$/ { next }
/^(\.visible )?\.entry/ { inside = 1 }
{ if (inside) kernel = kernel $0 "\n"; else common = common $0 "\n" }
inside && /^}/ {
	write(common kernel)
	inside = 0
	kernel = ""
}

function write(text,    file) {
	if (length(text) >= most)
		return
	file = to "/" ++count
	printf "%s", text > file
	close(file)
}
