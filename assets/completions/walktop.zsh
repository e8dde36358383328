#compdef walktop

local operands='*:path:_files -/'
(( ${words[(I)--compare]} )) && operands='*:report:_files -g "*.json(-.)"'

_arguments -s -S \
    '(-j --workers --serial)'{-j+,--workers=}'[worker threads]:count (1 to 1024):(auto)' \
    '(-c --chunk --serial)'{-c+,--chunk=}'[directories that a worker takes at once]:count (1 to 4096):' \
    '(--serial)--max-workers=[the most that auto and the tuner may use]:count (1 to 1024):' \
    '(-j --workers -c --chunk --max-workers --tune --at)--serial[do all the work in one thread]' \
    '(--serial)--tune[try many worker counts and recommend the best]' \
    '(--serial)*--at=[change workers or chunk at that time]:SECONDS\:workers=N or SECONDS\:chunk=N:' \
    '--max-rate=[the most file-system calls a second]:calls a second:(off)' \
    '(--gentle)--max-slowdown=[how much slower the storage may answer]:factor:(off)' \
    '(--max-slowdown)--gentle[keep the storage within 1.25 times its idle response time]' \
    '--cached-sizes[accept the sizes that this client has cached]' \
    '(-p --pid *)--run[start a program and watch it]:program:_command_names -e:*::argument:_normal' \
    '(-p --pid --run *)'{-p+,--pid=}'[watch a running process]:process:_pids' \
    '(-p --pid)--steer[put the program of --run behind a gate, so that the knobs act on it]' \
    '--full-command[show and save the whole command line, secrets included]' \
    '(-p --pid --run *)--attach[show and turn a running walktop or gate]::process:_pids' \
    '(--list --serial --loop)--launcher=[walk from many clients]:command such as mpirun -n 8:' \
    '--clients=[how many of the clients take part]:count:' \
    '--op=[the work to imitate]:work:(list stat read)' \
    '--read-limit=[how much of each file to read]:size:' \
    '(-x --one-file-system)'{-x,--one-file-system}'[skip directories on other file systems]' \
    '*--exclude=[skip what matches]:glob:' \
    '--loop[walk again and again]' \
    '--duration=[stop then, with the figures so far]:seconds:' \
    '--detail=[how many stages of the work to time]:detail:(off basic full)' \
    '--interval=[how often to update the figures]:milliseconds:' \
    '(-b --batch)'{-b,--batch}'[no screen, and a summary at the end]' \
    '(--stream)--json[no screen, and the report on standard output]' \
    '(--json)--stream[no screen, and a line of JSON at each update]' \
    '--list=[write every path, each ended by a NUL]:file:_files' \
    '*--report=[write .json, .md, .csv, .png, .svg or .txt at the end]:file:_files' \
    '--screenshot-dir=[where the s key saves]:directory:_files -/' \
    '--title=[a caption for screenshots and reports]:text:' \
    '--ascii[draw with ASCII characters only]' \
    '--theme=[the background of pictures]:theme:(dark light)' \
    '(--replay)--compare[compare 2 to 8 JSON reports]' \
    '--fail-if-slower=[fail if the last case is that much slower]:percent:' \
    '(--replay)--record=[write a Turbopack trace]:file:_files' \
    '--trace-version=[the format of the trace]:version:(0 1)' \
    '(--compare --record *)--replay=[show a trace in place of a walk]:trace:_files' \
    '--follow[keep reading the trace as it grows]' \
    '--perfetto=[write the trace as Chrome trace-event JSON]:file:_files' \
    '(- *)'{-h,--help}'[show the help and exit]' \
    '(- *)'{-V,--version}'[show the version and exit]' \
    $operands
