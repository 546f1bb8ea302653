// Keeps Kotlin's compiler warm, for compiler.py. Each line of input is one run's arguments, with
// NUL between them. Each line of output is a JSON list of that run's errors.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jetbrains.kotlin.cli.common.messages.CompilerMessageSeverity;
import org.jetbrains.kotlin.cli.common.messages.CompilerMessageSourceLocation;
import org.jetbrains.kotlin.cli.common.messages.MessageCollector;
import org.jetbrains.kotlin.cli.jvm.K2JVMCompiler;
import org.jetbrains.kotlin.config.Services;

class Worker implements MessageCollector {
    private final List<String> errors = new ArrayList<>();

    public static void main(String[] none) throws Exception {
        var requests = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        var replies = System.out;
        System.setOut(System.err);
        for (String line; (line = requests.readLine()) != null; ) {
            var compiler = new K2JVMCompiler();
            var arguments = compiler.createArguments();
            var run = new Worker();
            compiler.parseArguments(line.split("\0"), arguments);
            compiler.exec(run, Services.EMPTY, arguments);
            replies.println(run.errors);
        }
        System.exit(0);
    }

    public void report(CompilerMessageSeverity severity, String words, CompilerMessageSourceLocation at) {
        if (severity.isError()) {
            var span = at == null ? List.of(0, 0, 0, 0)
                : List.of(at.getLine(), at.getColumn(), at.getLineEnd(), at.getColumnEnd());
            errors.add(List.of(quoted(words), quoted(at == null ? "" : at.getPath()), span).toString());
        }
    }

    public boolean hasErrors() {
        return !errors.isEmpty();
    }

    public void clear() {
        errors.clear();
    }

    private static String quoted(String text) {
        return text.chars()
            .mapToObj(each -> "\\u" + Integer.toHexString(0x10000 | each).substring(1))
            .collect(Collectors.joining("", "\"", "\""));
    }
}
