# No node: one getSystemState call by bash alone, which is gone within milliseconds.
# Its arguments are a caller id, the master's address, and a program to turn into, if any.
set -e
call="<methodCall><methodName>getSystemState</methodName><params>"
call+="<param><value>$1</value></param></params></methodCall>"
exec 3<>"/dev/tcp/$2/11311"
printf 'POST /RPC2 HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s' "${#call}" "$call" >&3
while read -r line <&3 && [[ $line != *'</methodResponse>'* ]]; do :; done
echo "called as $$"
shift 2
exec "$@"
