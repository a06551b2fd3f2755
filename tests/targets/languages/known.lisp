;;; Blocks threads in many kinds of frame, and prints SBCL's own account of them as JSON. It collects
;;; all garbage for each line that it reads.
(defpackage "SHOP" (:use "CL") (:export "CHECK-OUT"))
(defvar *lock* (sb-thread:make-mutex))
(defvar *stacks* nil)

(defun callers ()
  (loop for frame = (sb-di:frame-down (sb-di:top-frame)) then (sb-di:frame-down frame)
        while frame
        for function = (sb-di:frame-debug-fun frame)
        when (typep function 'sb-di::compiled-debug-fun)
          collect (write-to-string (sb-di:debug-fun-name function) :pretty nil)))

(defun |größe-内側| (how)
  (push (cons (sb-thread:thread-name sb-thread:*current-thread*) (callers)) *stacks*)
  (list (ecase how
          (:sleep (sleep 1000))
          (:lock (sb-thread:grab-mutex *lock*))
          (:read (read-char (sb-sys:make-fd-stream (sb-unix:unix-pipe) :input t))))))

(defun sleep-under-c ()
  (with-alien ((numbers (array int 2)))
    (list (alien-funcall (extern-alien "qsort" (function void (* t) size-t size-t (* t)))
                         (cast numbers (* t)) 2 4
                         (cast (sb-alien::alien-lambda int () (length (|größe-内側| :sleep))) (* t))))))

(defun sleep-under-signal ()
  (let ((self sb-thread:*current-thread*))
    (sb-thread:make-thread
     (lambda () (sleep 0.1) (sb-thread:interrupt-thread
                             self (lambda () (list (sb-sys:with-interrupts (|größe-内側| :sleep)))))))
    (loop)))

(defun (setf place) (how)
  (list (case how
          (:callback (sleep-under-c))
          (:signal (sleep-under-signal))
          (t (|größe-内側| how)))))

(defgeneric shop:check-out (how))
(defmethod shop:check-out ((how symbol))
  (labels ((recurse (depth) (list (if (plusp depth) (recurse (1- depth)) (setf (place) how)))))
    (list (recurse 20) (recurse 1))))
(defmethod shop:check-out :around ((how t)) (list (call-next-method)))

(defun start (name how)
  (let* ((count (length *stacks*))
         (next (let ((sb-c:*compile-to-memory-space* :dynamic))
                 (compile nil '(sb-int:named-lambda #:movable (how &key (times 1))
                                (list (shop:check-out how) times))))))
    (sb-thread:make-thread (lambda () (list (mapcar (lambda (x) (list (funcall next x))) (list how))))
                           :name name)
    (loop until (> (length *stacks*) count) do (sleep 0.001))))

(sb-thread:grab-mutex *lock*)
(start "sleeping" :sleep)
(start "locking" :lock)
(start "reading" :read)
(start "called back" :callback)
(start "interrupted" :signal)
(format t "{~{~{~s: [~@{~s~^, ~}]~}~^, ~}}~%" *stacks*)
(finish-output)
(loop while (read-line *standard-input* nil)
      do (sb-ext:gc :full t) (write-line "collected") (finish-output))
(sleep 1000)
